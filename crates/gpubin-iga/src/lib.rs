//! Intel's GPU assembler library, IGA, loaded at run time.
