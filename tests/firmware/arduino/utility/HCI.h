#pragma once
#include <Arduino.h>

extern struct HCIClass {
    int leConnUpdate(uint16_t handle, uint16_t least, uint16_t most, uint16_t latency, uint16_t timeout);
} HCI;
