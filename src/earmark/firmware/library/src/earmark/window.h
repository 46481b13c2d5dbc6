/* One window's way from samples to a payload, stage by stage. The Python reference is earmark/sensor/. */
#ifndef EARMARK_WINDOW_H
#define EARMARK_WINDOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model.h"

#define EARMARK_CELLS (EARMARK_FRAMES * EARMARK_BANDS)
#define EARMARK_STEPS 256

#ifdef __GNUC__
#define EARMARK_UNROLLED _Pragma("GCC unroll 8") /* before the loops that the profile singles out */
#else
#define EARMARK_UNROLLED
#endif

typedef struct {
    uint8_t pooled[EARMARK_BLOCKS][EARMARK_POOLED_BANDS];
    int8_t query[EARMARK_BLOCKS][EARMARK_WIDTH], key[EARMARK_BLOCKS][EARMARK_WIDTH];
    int16_t logits[EARMARK_BLOCKS];
    uint16_t scores[EARMARK_BLOCKS];
} earmark_attention;

/* The stages take turns in one buffer. The frames lie at its end, so that they can be widened in place. */
typedef union {
    struct {
        union {
            float spectrum[EARMARK_FFT]; /* where the next frame's samples gather */
            earmark_attention attention;
            uint8_t room_to_widen[(sizeof(earmark_coefficient) - 1) * EARMARK_CELLS];
        } scratch;
        uint8_t frames[EARMARK_CELLS];
    } heard;
    earmark_coefficient coefficients[EARMARK_CELLS];
} earmark_window;

/* A coefficient's reach is the number of quantiser steps, from the finest on, at which it is not zero. */
typedef struct {
    uint16_t leaves[EARMARK_STEPS], branches[EARMARK_STEPS]; /* how many have each reach */
    uint8_t reach[EARMARK_CELLS / 3 + 1];                    /* of each branch, from the leaves to the root */
} earmark_tree;

/* Uses up the EARMARK_FFT samples in `spectrum`, on the 16-bit scale. The levels are in half decibels. */
void earmark_log_mel(float *spectrum, float gain_db, uint8_t *frame);

uint8_t earmark_peak(const uint8_t *frames, int count);

/* Turns a window's frames into levels from 0 up to EARMARK_DEPTH at the peak. */
void earmark_normalise(uint8_t *frames, uint8_t peak);

/* Marks the blocks that deserve detail. */
void earmark_select(const uint8_t *levels, earmark_attention *attention, bool *selected);

/* Replaces the window's levels with their scaled Haar coefficients. */
void earmark_transform(earmark_window *window, const bool *selected);

/* Quantises with the finest step that fits, and returns the payload's size. */
size_t earmark_pack(const earmark_coefficient *coefficients, const bool *selected, uint8_t peak,
                    earmark_tree *tree, uint8_t *payload);

#endif
