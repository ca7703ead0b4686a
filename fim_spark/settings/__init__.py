"""Each setting, defined once. Parameters, flags and config keys derive from these definitions."""
