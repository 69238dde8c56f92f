"""lemma19 on the device."""
