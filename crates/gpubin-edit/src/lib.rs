//! Packs, replaces and prunes the GPU images in libraries and wheels.
