//! Changes the sections of a file, and keeps all else.
