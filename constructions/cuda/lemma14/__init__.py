"""lemma14 on the device."""
