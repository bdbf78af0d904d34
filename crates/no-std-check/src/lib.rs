//! Fails to compile, with E0152, if any format crate or dependency of one links `std`.

#![no_std]

pub use gpubin::{
    brig, cubin, elf_sections, gcn_asm, gfx_target, hsaco, ocloc_dump, offload_bundle, patchtoken,
    zebin,
};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
