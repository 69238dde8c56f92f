"""leak on the device."""
