"""The sensor as a device: its C core, boards, emulator and energy."""
