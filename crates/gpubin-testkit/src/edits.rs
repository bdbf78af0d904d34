//! What a property test and a fuzz target share.
