use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::payload::Payload;
use crate::{DataKind, Error, Kernel, Token};

/// One argument of a kernel, gathered from all the tokens that speak of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument<'a> {
    /// Its position in the kernel's signature.
    pub index: u32,
    /// How it is passed. A value that the kernel does not use has no kind.
    pub kind: Option<ArgumentKind>,
    /// Where it, or the first piece of it, lies in the cross-thread data.
    pub offset: Option<u32>,
    /// Its size in bytes.
    pub size: Option<u32>,
    /// Its name.
    pub name: Option<&'a [u8]>,
    /// Its type, such as `float*`.
    pub type_name: Option<&'a [u8]>,
    /// Such as `__global`.
    pub address_qualifier: Option<&'a [u8]>,
    /// Such as `__read_only`.
    pub access_qualifier: Option<&'a [u8]>,
    /// Such as `const`.
    pub type_qualifiers: Option<&'a [u8]>,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// By value.
    Value,
    /// As a pointer to global or constant memory.
    Pointer,
    /// As a pointer to shared local memory, whose size is set at launch.
    Local,
    /// As an image.
    Image,
    /// As a sampler.
    Sampler,
}

impl ArgumentKind {
    /// A word for it, in lower case.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Value => "value",
            Self::Pointer => "pointer",
            Self::Local => "local",
            Self::Image => "image",
            Self::Sampler => "sampler",
        }
    }
}

impl<'a> Kernel<'a> {
    /// Its arguments in order, without those that the driver adds.
    pub fn arguments(&self) -> Result<Vec<Argument<'a>>, Error> {
        let mut arguments = BTreeMap::new();
        for token in self.tokens() {
            let token = token?;
            if let Some(part) = Argument::part_in(&token) {
                let argument = arguments.entry(part.index).or_insert(part);
                *argument = argument.merge(part);
            }
        }
        Ok(arguments.into_values().collect())
    }
}

impl<'a> Argument<'a> {
    /// What one token says about an argument.
    fn part_in(token: &Token<'a>) -> Option<Self> {
        use ArgumentKind::*;
        let (index, kind, offset, size) = match token.payload() {
            Payload::ArgumentInfo(info) => return Self::described(info.argument_number?, token),
            Payload::PointerArgument(it) => {
                (it.argument_number, Pointer, it.data_param_offset, it.data_param_size)
            }
            Payload::StatefulArgument(it) => (it.argument_number, Pointer, None, None),
            Payload::ImageArgument(it) => (it.argument_number, Image, None, None),
            Payload::SamplerArgument(it) => (it.argument_number, Sampler, None, None),
            Payload::DataParameter(it) => match DataKind(it.kind?) {
                // A struct comes in pieces, and ends no sooner than the last one.
                DataKind::KERNEL_ARGUMENT => {
                    let end = it.data_size?.checked_add(it.source_offset?);
                    (it.argument_number, Value, it.offset, end)
                }
                DataKind::SUM_OF_LOCAL_MEMORY_OBJECT_ARGUMENT_SIZES => {
                    (it.argument_number, Local, it.offset, it.data_size)
                }
                _ => return None,
            },
            _ => return None,
        };
        let offset = offset.filter(|&offset| offset != u32::MAX);
        Some(Self { index: index?, kind: Some(kind), offset, size, ..Self::default() })
    }

    fn described(index: u32, token: &Token<'a>) -> Option<Self> {
        let mut strings = token.strings().map(|(_, text)| text);
        let mut next = || strings.next().filter(|&text| !text.is_empty() && text != b"NONE");
        let (address_qualifier, access_qualifier, name) = (next(), next(), next());
        // A type reads `int*;8`.
        let mut sized_type = next().into_iter().flat_map(|text| text.split(|&byte| byte == b';'));
        let type_name = sized_type.next();
        let size = sized_type.next().and_then(|size| str::from_utf8(size).ok()?.parse().ok());
        Some(Self {
            index,
            size,
            name,
            type_name,
            address_qualifier,
            access_qualifier,
            type_qualifiers: next(),
            ..Self::default()
        })
    }

    fn merge(self, other: Self) -> Self {
        Self {
            index: self.index,
            kind: self.kind.or(other.kind),
            offset: self.offset.into_iter().chain(other.offset).min(),
            size: self.size.max(other.size),
            name: self.name.or(other.name),
            type_name: self.type_name.or(other.type_name),
            address_qualifier: self.address_qualifier.or(other.address_qualifier),
            access_qualifier: self.access_qualifier.or(other.access_qualifier),
            type_qualifiers: self.type_qualifiers.or(other.type_qualifiers),
        }
    }
}
