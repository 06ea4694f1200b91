"""Part of a stand-in engine, laid out as the real one is."""
