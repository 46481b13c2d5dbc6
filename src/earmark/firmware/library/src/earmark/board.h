/* What a board supplies, apart from the samples that it gives to earmark_hear. */
#ifndef EARMARK_BOARD_H
#define EARMARK_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EARMARK_KEY_BYTES 32

/* No hook may call back into the core. */
typedef struct {
    /* Sends one notification. Return false if it cannot be taken now: earmark_poll offers it again. */
    bool (*send)(const uint8_t *fragment, size_t size);
    /* Hangs up on a peer that acknowledges nothing, so that the gateway can connect. */
    void (*drop_peer)(void);
    /* Milliseconds since the start, asleep or awake. */
    uint64_t (*clock_ms)(void);
    /* From a true random source, and so different at every start. The nonces depend on it. */
    void (*random)(uint8_t *bytes, size_t size);
    /* Of the battery or capacitor; 0 if unknown. */
    uint16_t (*battery_mv)(void);
} earmark_board;

/* How a device listens. All false and 0 suits mains power and a microphone that is always on. */
typedef struct {
    bool wake_on_sound;      /* it sleeps between windows, until the board calls earmark_wake */
    bool heartbeats;         /* it says that it is alive when it has nothing else to say */
    bool every_window;       /* it skips none: for measurements */
    uint16_t low_battery_mv; /* under this it rests after each window */
} earmark_listening;

/* What sets one device apart. `earmark export --key` writes it, outside the shared source. */
typedef struct {
    uint16_t sensor;
    uint8_t key[EARMARK_KEY_BYTES];
    float gain_db; /* added to every level, to even out microphones */
    earmark_listening listening;
} earmark_device;

#endif
