/* The listening policy: which windows are worth their energy. sensor/policy.py is the reference. */
#ifndef EARMARK_POLICY_H
#define EARMARK_POLICY_H

#include <stdbool.h>
#include <stdint.h>

#include "model.h"

typedef enum { EARMARK_SOUND, EARMARK_HEARTBEAT, EARMARK_STEADY } earmark_kind;

/* A packet to send. */
typedef struct {
    earmark_kind kind;
    uint64_t uptime_ms;
    uint16_t heard_ms;
} earmark_notice;

typedef struct {
    bool heartbeats, sounding, steady;
    uint8_t spectrum[EARMARK_BANDS]; /* of the last window sent, if that was steady */
    uint32_t skip_ms;                /* how long after that window others may be skipped */
    uint64_t sent_ms;                /* its end */
    uint64_t heartbeat_ms;
    uint64_t resume_ms; /* the microphone is ignored until then */
} earmark_policy;

/* No sound has begun between the last window and now. Call it until it gives no notice. */
bool earmark_policy_wait(earmark_policy *policy, uint64_t now_ms, earmark_notice *notice);

/* Whether the window, or a glance at its first frames, is more of the steady sound that was sent. */
bool earmark_policy_skips(earmark_policy *policy, uint64_t start_ms, const uint8_t *frames, int count,
                          bool low);

/* This window is sent. Gives a notice for the skipped ones before it, if there were any. */
bool earmark_policy_send(earmark_policy *policy, const earmark_notice *window, const uint8_t *frames,
                         bool low, earmark_notice *skipped);

/* The sound has ended. */
bool earmark_policy_stop(earmark_policy *policy, uint64_t now_ms, earmark_notice *skipped);

#endif
