//! The structs of the System V ABI, with its field names, for a byte order `O`.

#![allow(missing_docs, reason = "the specification documents the fields")]

use zerocopy::{I32, I64, U16, U32, U64};

gpubin_bytes::records! {
    Ehdr32<O> {
        e_ident: [u8; 16], e_type: U16<O>, e_machine: U16<O>, e_version: U32<O>,
        e_entry: U32<O>, e_phoff: U32<O>, e_shoff: U32<O>, e_flags: U32<O>,
        e_ehsize: U16<O>, e_phentsize: U16<O>, e_phnum: U16<O>,
        e_shentsize: U16<O>, e_shnum: U16<O>, e_shstrndx: U16<O>
    }
    Ehdr64<O> {
        e_ident: [u8; 16], e_type: U16<O>, e_machine: U16<O>, e_version: U32<O>,
        e_entry: U64<O>, e_phoff: U64<O>, e_shoff: U64<O>, e_flags: U32<O>,
        e_ehsize: U16<O>, e_phentsize: U16<O>, e_phnum: U16<O>,
        e_shentsize: U16<O>, e_shnum: U16<O>, e_shstrndx: U16<O>
    }
    Shdr32<O> {
        sh_name: U32<O>, sh_type: U32<O>, sh_flags: U32<O>, sh_addr: U32<O>, sh_offset: U32<O>,
        sh_size: U32<O>, sh_link: U32<O>, sh_info: U32<O>, sh_addralign: U32<O>, sh_entsize: U32<O>
    }
    Shdr64<O> {
        sh_name: U32<O>, sh_type: U32<O>, sh_flags: U64<O>, sh_addr: U64<O>, sh_offset: U64<O>,
        sh_size: U64<O>, sh_link: U32<O>, sh_info: U32<O>, sh_addralign: U64<O>, sh_entsize: U64<O>
    }
    Phdr32<O> {
        p_type: U32<O>, p_offset: U32<O>, p_vaddr: U32<O>, p_paddr: U32<O>,
        p_filesz: U32<O>, p_memsz: U32<O>, p_flags: U32<O>, p_align: U32<O>
    }
    Phdr64<O> {
        p_type: U32<O>, p_flags: U32<O>, p_offset: U64<O>, p_vaddr: U64<O>, p_paddr: U64<O>,
        p_filesz: U64<O>, p_memsz: U64<O>, p_align: U64<O>
    }
    Sym32<O> {
        st_name: U32<O>, st_value: U32<O>, st_size: U32<O>,
        st_info: u8, st_other: u8, st_shndx: U16<O>
    }
    Sym64<O> {
        st_name: U32<O>, st_info: u8, st_other: u8, st_shndx: U16<O>,
        st_value: U64<O>, st_size: U64<O>
    }
    Rel32<O> { r_offset: U32<O>, r_info: U32<O> }
    Rel64<O> { r_offset: U64<O>, r_info: U64<O> }
    Rela32<O> { r_offset: U32<O>, r_info: U32<O>, r_addend: I32<O> }
    Rela64<O> { r_offset: U64<O>, r_info: U64<O>, r_addend: I64<O> }
    Nhdr<O> { n_namesz: U32<O>, n_descsz: U32<O>, n_type: U32<O> }
}
