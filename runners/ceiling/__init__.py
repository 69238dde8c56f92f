"""`scolab ceiling`: its options, the programs that it stores, and the risks drawn under it."""
