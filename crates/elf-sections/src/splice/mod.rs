//! Cuts bytes out of a linked file and adds segments to it, with no address moving.
