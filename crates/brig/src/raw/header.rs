#![allow(missing_docs, reason = "the fields are named as in the specification")]

use zerocopy::{LE, U32, U64};

gpubin_bytes::records! {
    /// The start of a module.
    ModuleHeader {
        identification: [u8; 8],
        major: U32<LE>,
        minor: U32<LE>,
        byte_count: U64<LE>,
        hash: [u8; 64],
        reserved: U32<LE>,
        section_count: U32<LE>,
        section_index: U64<LE>,
    }

    /// The start of a section. Its name follows.
    SectionHeader { byte_count: U64<LE>, header_byte_count: U32<LE>, name_length: U32<LE> }
}
