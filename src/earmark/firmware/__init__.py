"""The sensor on a microcontroller: its C source in library/, export, the emulator and energy."""
