//! `.ze_info`, typed. The fields have the names of its keys.
//!
//! A key that is absent has its default: 0, `false`, empty or `None`. Each struct keeps the keys
//! that it has no field for in `other`. Words such as `arg_bypointer` stay text, because each
//! version adds some.

#![allow(missing_docs, reason = "zeinfo.md in intel-graphics-compiler documents the keys")]

use alloc::borrow::Cow;
use alloc::vec::Vec;

use crate::{Error, ErrorKind, Input, Node, Zebin};

/// A name or a word.
pub type Text<'a> = Cow<'a, str>;

/// A type that the value of a key can have. `at` is the place to blame if the value has none.
trait FromNode<'a>: Sized {
    fn from_node(node: Node<'a>, key: &'static str, at: u64) -> Result<Self, Error>;
}

fn mismatch(node: &Node<'_>, key: &'static str, at: u64, expected: &'static str) -> Error {
    Error::new(node.offset().unwrap_or(at), ErrorKind::BadValue { key, expected })
}

macro_rules! scalars {
    ($($type:ty: $expected:literal),*) => {$(
        impl FromNode<'_> for $type {
            fn from_node(node: Node<'_>, key: &'static str, at: u64) -> Result<Self, Error> {
                let value = match &node {
                    Node::Scalar(text, _) => text.parse().ok(),
                    _ => None,
                };
                value.ok_or_else(|| mismatch(&node, key, at, $expected))
            }
        }
    )*};
}
scalars!(u32: "a count", i32: "a number", bool: "true or false");

impl<'a> FromNode<'a> for Text<'a> {
    fn from_node(node: Node<'a>, key: &'static str, at: u64) -> Result<Self, Error> {
        match node {
            Node::Scalar(text, _) => Ok(text),
            _ => Err(mismatch(&node, key, at, "text")),
        }
    }
}

impl<'a, T: FromNode<'a>> FromNode<'a> for Option<T> {
    fn from_node(node: Node<'a>, key: &'static str, at: u64) -> Result<Self, Error> {
        T::from_node(node, key, at).map(Some)
    }
}

impl<'a, T: FromNode<'a>> FromNode<'a> for Vec<T> {
    fn from_node(node: Node<'a>, key: &'static str, at: u64) -> Result<Self, Error> {
        match node {
            Node::List(items) => items.into_iter().map(|it| T::from_node(it, key, at)).collect(),
            _ if is_null(&node) => Ok(Vec::new()),
            _ => Err(mismatch(&node, key, at, "a list")),
        }
    }
}

fn is_null(node: &Node<'_>) -> bool {
    matches!(node, Node::Scalar(text, _) if matches!(&**text, "" | "~" | "null"))
}

macro_rules! maps {
    ($(#[$doc:meta] $name:ident { $($field:ident: $type:ty,)* })*) => {$(
        #[$doc]
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name<'a> {
            $(pub $field: $type,)*
            pub other: Vec<(Text<'a>, Node<'a>)>,
        }

        impl<'a> FromNode<'a> for $name<'a> {
            fn from_node(node: Node<'a>, key: &'static str, at: u64) -> Result<Self, Error> {
                let mut it = Self::default();
                let entries = match node {
                    Node::Map(entries) => entries,
                    _ if is_null(&node) => Vec::new(),
                    _ => return Err(mismatch(&node, key, at, "a map")),
                };
                for (key, value) in entries {
                    $(
                        let name = const { without_raw_prefix(stringify!($field)) };
                        if key == name {
                            it.$field = FromNode::from_node(value, name, at)?;
                            continue;
                        }
                    )*
                    it.other.push((key, value));
                }
                Ok(it)
            }
        }
    )*};
}

const fn without_raw_prefix(name: &str) -> &str {
    if let [b'r', b'#', ..] = name.as_bytes() { name.split_at(2).1 } else { name }
}

maps! {
    /// The whole of `.ze_info`.
    ZeInfo {
        version: Text<'a>,
        kernels: Vec<KernelInfo<'a>>,
        functions: Vec<Function<'a>>,
        global_host_access_table: Vec<HostAccess<'a>>,
        kernels_misc_info: Vec<MiscInfo<'a>>,
    }
    /// What the driver needs to launch a kernel.
    KernelInfo {
        name: Text<'a>,
        user_attributes: UserAttributes<'a>,
        execution_env: ExecutionEnv<'a>,
        payload_arguments: Vec<PayloadArgument<'a>>,
        per_thread_payload_arguments: Vec<PayloadArgument<'a>>,
        binding_table_indices: Vec<Binding<'a>>,
        per_thread_memory_buffers: Vec<MemoryBuffer<'a>>,
    }
    /// A function that kernels can call.
    Function {
        name: Text<'a>,
        execution_env: ExecutionEnv<'a>,
    }
    /// A kernel's attributes in its source.
    UserAttributes {
        intel_reqd_sub_group_size: Option<u32>,
        intel_reqd_workgroup_walk_order: Vec<u32>,
        reqd_work_group_size: Vec<u32>,
        work_group_size_hint: Vec<u32>,
        vec_type_hint: Option<Text<'a>>,
    }
    /// A kernel's resources. `private_size` and `spill_size` exist from version 1.39.
    ExecutionEnv {
        grf_count: Option<u32>,
        simd_size: Option<u32>,
        slm_size: u32,
        barrier_count: u32,
        private_size: u32,
        spill_size: u32,
        required_work_group_size: Vec<u32>,
        required_sub_group_size: u32,
        eu_thread_count: u32,
        inline_data_payload_size: u32,
        offset_to_skip_per_thread_data_load: u32,
        indirect_stateless_count: u32,
        has_4gb_buffers: bool,
        has_dpas: bool,
        has_global_atomics: bool,
        has_no_stateless_write: bool,
        has_stack_calls: bool,
        disable_mid_thread_preemption: bool,
        subgroup_independent_forward_progress: bool,
    }
    /// One piece of the data that a thread starts with. An argument may have several.
    PayloadArgument {
        arg_type: Text<'a>,
        offset: i32,
        size: u32,
        arg_index: Option<i32>,
        addrmode: Option<Text<'a>>,
        addrspace: Option<Text<'a>>,
        access_type: Option<Text<'a>>,
        source_offset: Option<i32>,
    }
    /// The entry of the binding table that belongs to an argument.
    Binding {
        bti_value: i32,
        arg_index: i32,
    }
    /// Scratch or private memory.
    MemoryBuffer {
        r#type: Text<'a>,
        usage: Text<'a>,
        size: u32,
        slot: u32,
        is_simt_thread: bool,
    }
    /// The name by which the host reaches a global variable.
    HostAccess {
        device_name: Text<'a>,
        host_name: Text<'a>,
    }
    /// What OpenCL tells a program about a kernel.
    MiscInfo {
        name: Text<'a>,
        args_info: Vec<ArgumentInfo<'a>>,
    }
    /// An argument as it is in the source. `type_name` ends with the size: `int*;8`.
    ArgumentInfo {
        index: u32,
        name: Text<'a>,
        address_qualifier: Text<'a>,
        access_qualifier: Text<'a>,
        type_name: Text<'a>,
        type_qualifiers: Text<'a>,
    }
}

impl<'a> ZeInfo<'a> {
    /// Reads the text of `.ze_info`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        Self::from_node(Node::parse(input)?, "the document", input.offset())
    }

    /// The major and the minor version.
    pub fn version_numbers(&self) -> Option<(u32, u32)> {
        let (major, minor) = self.version.split_once('.')?;
        major.parse().ok().zip(minor.parse().ok())
    }
}

impl<'a> Zebin<'a> {
    /// Its `.ze_info`. [`Node::parse`] of [`info_text`](Self::info_text) gives the same untyped.
    pub fn info(&self) -> Result<ZeInfo<'a>, Error> {
        ZeInfo::parse(self.info_text()?)
    }
}
