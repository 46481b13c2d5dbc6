#pragma once
#include <Arduino.h>

extern struct ATTClass {
    bool connected(uint16_t handle) const;
    uint16_t mtu(uint16_t handle) const;
} ATT;
