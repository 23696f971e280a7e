"""Guards against calls and files that would crash the engine. The patches call into here."""
