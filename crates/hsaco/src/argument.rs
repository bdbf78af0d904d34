use core::fmt;

use gpubin_bytes::msgpack::Reader;

use crate::Error;

/// Defines an enum of the words that a key may have. Any other word is kept.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name<'a> {
            $(#[doc = concat!("`", $word, "`.")] $variant,)*
            /// A word that has no variant, as it was written.
            Other(&'a [u8]),
        }

        impl<'a> $name<'a> {
            /// Reads a word as version 3 (`by_value`) or version 2 (`ByValue`) spells it.
            pub fn from_word(word: &'a [u8]) -> Self {
                let known = [$(($word, Self::$variant)),*];
                known.into_iter().find(|(known, _)| same_word(known.as_bytes(), word))
                    .map_or(Self::Other(word), |(_, variant)| variant)
            }

            /// The word, as version 3 and later spell it.
            pub fn word(self) -> &'a [u8] {
                match self {
                    $(Self::$variant => $word.as_bytes(),)*
                    Self::Other(word) => word,
                }
            }
        }

        impl fmt::Display for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.word().escape_ascii().fmt(f)
            }
        }
    };
}

fn same_word(one: &[u8], other: &[u8]) -> bool {
    fn letters(word: &[u8]) -> impl Iterator<Item = u8> {
        word.iter().filter(|&&byte| byte != b'_').map(u8::to_ascii_lowercase)
    }
    letters(one).eq(letters(other))
}

words! {
    /// What an argument is. The runtime fills in the hidden ones.
    ValueKind {
        ByValue = "by_value",
        GlobalBuffer = "global_buffer",
        DynamicSharedPointer = "dynamic_shared_pointer",
        Sampler = "sampler",
        Image = "image",
        Pipe = "pipe",
        Queue = "queue",
        HiddenBlockCountX = "hidden_block_count_x",
        HiddenBlockCountY = "hidden_block_count_y",
        HiddenBlockCountZ = "hidden_block_count_z",
        HiddenGroupSizeX = "hidden_group_size_x",
        HiddenGroupSizeY = "hidden_group_size_y",
        HiddenGroupSizeZ = "hidden_group_size_z",
        HiddenRemainderX = "hidden_remainder_x",
        HiddenRemainderY = "hidden_remainder_y",
        HiddenRemainderZ = "hidden_remainder_z",
        HiddenGlobalOffsetX = "hidden_global_offset_x",
        HiddenGlobalOffsetY = "hidden_global_offset_y",
        HiddenGlobalOffsetZ = "hidden_global_offset_z",
        HiddenGridDims = "hidden_grid_dims",
        HiddenNone = "hidden_none",
        HiddenPrintfBuffer = "hidden_printf_buffer",
        HiddenHostcallBuffer = "hidden_hostcall_buffer",
        HiddenHeapV1 = "hidden_heap_v1",
        HiddenDefaultQueue = "hidden_default_queue",
        HiddenCompletionAction = "hidden_completion_action",
        HiddenMultigridSyncArg = "hidden_multigrid_sync_arg",
        HiddenDynamicLdsSize = "hidden_dynamic_lds_size",
        HiddenPrivateBase = "hidden_private_base",
        HiddenSharedBase = "hidden_shared_base",
        HiddenQueuePtr = "hidden_queue_ptr",
    }
}

impl ValueKind<'_> {
    /// Whether the runtime, and not the caller, supplies the argument.
    pub fn is_hidden(self) -> bool {
        self.word().get(..6).is_some_and(|start| start.eq_ignore_ascii_case(b"hidden"))
    }
}

impl Default for ValueKind<'_> {
    fn default() -> Self {
        Self::Other(b"")
    }
}

words! {
    /// The memory that a pointer argument points into.
    AddressSpace {
        Private = "private",
        Global = "global",
        Constant = "constant",
        Local = "local",
        Generic = "generic",
        Region = "region",
    }
}

words! {
    /// How a kernel uses what an argument refers to.
    Access {
        ReadOnly = "read_only",
        WriteOnly = "write_only",
        ReadWrite = "read_write",
    }
}

/// One argument of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument<'a> {
    /// Its name in the source. HIP leaves that out.
    pub name: Option<&'a [u8]>,
    /// Its type in the source.
    pub type_name: Option<&'a [u8]>,
    /// Where it lies among the kernel's arguments.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// What it is.
    pub kind: ValueKind<'a>,
    /// Where a pointer points.
    pub address_space: Option<AddressSpace<'a>>,
    /// The access that the source declares.
    pub access: Option<Access<'a>>,
    /// The access that the compiler saw.
    pub actual_access: Option<Access<'a>>,
    /// The alignment of what a dynamic LDS pointer points to.
    pub pointee_align: Option<u32>,
    /// Whether it points to constant data.
    pub is_const: bool,
    /// Whether no other argument points to the same data.
    pub is_restrict: bool,
    /// Whether it points to volatile data.
    pub is_volatile: bool,
    /// Whether it is an OpenCL pipe.
    pub is_pipe: bool,
}

impl<'a> Argument<'a> {
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let mut it = Self::default();
        for _ in 0..reader.map("argument")? {
            match reader.str("argument key")? {
                b".name" => it.name = Some(reader.str(".name")?),
                b".type_name" => it.type_name = Some(reader.str(".type_name")?),
                b".offset" => it.offset = reader.unsigned(".offset")?,
                b".size" => it.size = reader.unsigned(".size")?,
                b".value_kind" => it.kind = ValueKind::from_word(reader.str(".value_kind")?),
                b".address_space" => {
                    it.address_space = Some(AddressSpace::from_word(reader.str(".address_space")?));
                }
                b".access" => it.access = Some(Access::from_word(reader.str(".access")?)),
                b".actual_access" => {
                    it.actual_access = Some(Access::from_word(reader.str(".actual_access")?));
                }
                b".pointee_align" => it.pointee_align = Some(reader.unsigned(".pointee_align")?),
                b".is_const" => it.is_const = reader.flag(".is_const")?,
                b".is_restrict" => it.is_restrict = reader.flag(".is_restrict")?,
                b".is_volatile" => it.is_volatile = reader.flag(".is_volatile")?,
                b".is_pipe" => it.is_pipe = reader.flag(".is_pipe")?,
                _ => reader.skip()?,
            }
        }
        Ok(it)
    }
}
