#include "seal.h"

#include <string.h>

#include "vendor/monocypher.h"

#define ACKNOWLEDGED 0x80000000u

static uint8_t *put(uint8_t *out, uint64_t number, int size) {
    for (; size--; number >>= 8) *out++ = (uint8_t)number;
    return out;
}

static void begin(crypto_aead_ctx *cipher, const earmark_sealer *sealer, uint32_t sequence) {
    uint8_t nonce[sizeof sealer->boot + 4];
    memcpy(nonce, sealer->boot, sizeof sealer->boot);
    put(nonce + sizeof sealer->boot, sequence, 4);
    crypto_aead_init_ietf(cipher, sealer->device->key, nonce);
}

void earmark_seal(earmark_sealer *sealer, const earmark_notice *notice, uint8_t battery,
                  earmark_packet *packet, size_t payload_bytes) {
    packet->sequence = sealer->sequence++;
    packet->size = EARMARK_HEADER_BYTES + payload_bytes + EARMARK_TAG_BYTES;
    uint8_t *at = put(packet->bytes, EARMARK_PACKET_VERSION << 4 | notice->kind, 1);
    at = put(at, sealer->device->sensor, 2);
    at = put(at, EARMARK_SENSOR_HALF, 4);
    memcpy(at, sealer->boot, sizeof sealer->boot);
    at = put(at + sizeof sealer->boot, packet->sequence, 4);
    at = put(at, notice->uptime_ms, 5);
    at = put(at, notice->heard_ms, 2);
    uint8_t *payload = put(at, battery, 1);

    crypto_aead_ctx cipher;
    begin(&cipher, sealer, packet->sequence);
    crypto_aead_write(&cipher, payload, payload + payload_bytes, packet->bytes, EARMARK_HEADER_BYTES, payload,
                      payload_bytes);
    crypto_wipe(&cipher, sizeof cipher);
}

bool earmark_acknowledges(const earmark_sealer *sealer, const earmark_packet *packet, const uint8_t *proof) {
    uint8_t sequence[4];
    put(sequence, packet->sequence, sizeof sequence);
    if (memcmp(proof, sequence, sizeof sequence)) return false;

    crypto_aead_ctx cipher;
    begin(&cipher, sealer, packet->sequence | ACKNOWLEDGED);
    bool genuine = !crypto_aead_read(&cipher, NULL, proof + sizeof sequence, NULL, 0, NULL, 0);
    crypto_wipe(&cipher, sizeof cipher);
    return genuine;
}
