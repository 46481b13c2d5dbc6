// A room, a microphone and a Bluetooth central round the sketch. Usage: SAMPLES MTU WAKE_LEVEL.
// It prints what happens, and after each notification reads a line: an acknowledgement in hex, or nothing.
#include <ArduinoBLE.h>
#include <PDM.h>
#include <earmark.h>
#include <mbed.h>
#include <utility/ATT.h>
#include <utility/HCI.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

void setup();
void loop();

constexpr int DOUT = 2, MODE = 3, A0 = 3, A1 = 4, HANDLE = 5, BATTERY_MV = 4510;
static FILE *room;
static long now, sampled, att_mtu, wake_level, pins[34], taken;
static int16_t *buffer, pdm_buffer[1024];
static bool pdm_on, converting, interrupting, advertising, linked, listening;
static void (*on_trigger)(), (*on_converter)(), (*on_link[2])(BLEDevice);
static void (*on_characteristic[4])(BLEDevice, BLECharacteristic);
static uint8_t written[20];

static Rng rng{{[] { rng.VALUE = rand(), rng.EVENTS_VALRDY = 1; }}, {[] {}}};
static Saadc saadc{
    {[] { buffer = (int16_t *)saadc.RESULT.PTR, taken = 0, saadc.EVENTS_STARTED = saadc.ENABLE; }},
    {[] {
        converting = saadc.CH[0].PSELP == A0 && saadc.SAMPLERATE == (1 << 12 | 16000000 / EARMARK_RATE);
        if (saadc.CH[0].PSELP == A1) *buffer = BATTERY_MV / 2 * 4096 / 3600, saadc.EVENTS_END = 1;
    }},
    {[] { converting = false, saadc.EVENTS_STOPPED = 1; }}};
Rng *const NRF_RNG = &rng;
Saadc *const NRF_SAADC = &saadc;
PDMClass PDM;
BLELocalDevice BLE;
ATTClass ATT;
HCIClass HCI;

static void pass_one_sample() {
    int16_t sample;
    if (!fread(&sample, 2, 1, room)) printf("sampled %ld\n", sampled), exit(0);
    now++;
    sampled += pdm_on || converting;
    if (pins[MODE] && !pins[DOUT] && abs(sample) >= wake_level) pins[DOUT] = HIGH, on_trigger();
    if (pdm_on) pdm_buffer[taken++] = sample;
    if (pdm_on && 2ul * taken == PDM.buffer_bytes) PDM.handler(), taken = 0;
    if (converting && taken < (long)saadc.RESULT.MAXCNT)
        buffer[taken++] = pins[MODE] ? 0 : 2048 + sample / 16;
    if (converting && taken == (long)saadc.RESULT.MAXCNT && interrupting && saadc.INTENSET) on_converter();
}

bool rtos::Semaphore::try_acquire_for(std::chrono::milliseconds limit) {
    for (long left = limit.count() * EARMARK_RATE / 1000; left && !available; left--) pass_one_sample();
    bool was = available;
    available = false;
    return was;
}

void delay(unsigned long ms) { rtos::Semaphore(0, 1).try_acquire_for(std::chrono::milliseconds(ms)); }
unsigned long millis() { return now * 1000 / EARMARK_RATE; }
void pinMode(int, int) {}
int digitalRead(int pin) { return pins[pin]; }
void attachInterrupt(int pin, void (*handler)(), int) { assert(pin == DOUT), on_trigger = handler; }
void NVIC_SetVector(int, uintptr_t handler) { on_converter = (void (*)())handler; }
void NVIC_EnableIRQ(int) { interrupting = true; }
void NVIC_DisableIRQ(int) { interrupting = false; }

void digitalWrite(int pin, int level) {
    pins[pin] = level;
    if (pin == MODE && !level) pins[DOUT] = LOW;
    if (pin == LED_BUILTIN) printf("led %d\n", level);
}

int PDMClass::begin(int channels, int rate) { return taken = 0, pdm_on = channels == 1 && rate == 16000; }
void PDMClass::end() { pdm_on = false; }
int PDMClass::read(void *out, size_t size) { return memcpy(out, pdm_buffer, size), size; }

void BLEService::addCharacteristic(BLECharacteristic &added) { printf("characteristic %s\n", added.uuid); }
bool BLELocalDevice::setAdvertisedService(const BLEService &service) {
    return printf("service %s\n", service.uuid);
}
void BLELocalDevice::setEventHandler(BLEDeviceEvent event, void (*handler)(BLEDevice)) {
    on_link[event] = handler;
}
int BLELocalDevice::advertise() { return advertising = true; }
bool BLECharacteristic::subscribed() { return listening; }
int BLECharacteristic::readValue(uint8_t *value, int length) {
    return memcpy(value, written, length), length;
}
bool ATTClass::connected(uint16_t handle) const { return linked && handle == HANDLE; }
uint16_t ATTClass::mtu(uint16_t handle) const { return listening && connected(handle) ? att_mtu : 23; }

void BLECharacteristic::setEventHandler(int event, void (*handler)(BLEDevice, BLECharacteristic)) {
    on_characteristic[event] = handler;
}

int HCIClass::leConnUpdate(uint16_t handle, uint16_t, uint16_t most, uint16_t latency, uint16_t timeout) {
    assert(ATT.connected(handle) && 10 * timeout > 2 * 1.25 * most * (1 + latency));
    return 0;
}

void BLELocalDevice::poll() {
    if (linked && !listening) listening = true, on_characteristic[BLESubscribed]({}, {"", 0, 0});
    if (advertising && !linked) linked = true, on_link[BLEConnected]({});
}

bool BLELocalDevice::disconnect() {
    linked = listening = false;
    on_link[BLEDisconnected]({});
    return printf("dropped %lu\n", millis());
}

int BLECharacteristic::writeValue(const uint8_t *value, int length) {
    char line[64];
    printf("notified ");
    for (int i = 0; i < length && i < size && i < att_mtu - 3; i++) printf("%02x", value[i]);
    puts(""), fflush(stdout);
    if (!fgets(line, sizeof line, stdin) || *line == '\n') return 1;
    for (int i = 0; i < 20; i++) sscanf(line + 2 * i, "%2hhx", written + i);
    on_characteristic[BLEWritten]({}, *this); // in the middle of a send, as ArduinoBLE may
    return 1;
}

int main(int, char **arguments) {
    room = fopen(arguments[1], "rb"), att_mtu = atoi(arguments[2]), wake_level = atoi(arguments[3]);
    for (setup();;) loop();
}
