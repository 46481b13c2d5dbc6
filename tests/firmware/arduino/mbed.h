#pragma once
#include <chrono>

namespace rtos {
struct Semaphore {
    Semaphore(int count, int) : available(count) {}
    void release() { available = true; }
    bool try_acquire_for(std::chrono::milliseconds limit);
    bool available;
};
}
