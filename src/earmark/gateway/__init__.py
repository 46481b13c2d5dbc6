"""The live gateway: packets from many sensors in; events stored, shown and published."""
