//! The keys that metadata must have, and the types of those that it may have. Others pass.

use alloc::format;

use super::metadata::{MetadataError, Node, Value};
use crate::{Access, AddressSpace, ValueKind};

#[derive(Clone, Copy)]
enum Type {
    Integer,
    Truth,
    Text,
    /// A string that this function knows.
    Word(fn(&[u8]) -> bool),
    Integers(usize),
    List(&'static Type),
    /// The required keys, and the optional ones.
    Map(&'static [(&'static str, Type)], &'static [(&'static str, Type)]),
}

use Type::*;

macro_rules! word_of {
    ($name:ident) => {
        Word(|word| {
            let known = $name::from_word(word);
            !matches!(known, $name::Other(_)) && known.word() == word
        })
    };
}

const LANGUAGES: [&str; 6] = ["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"];

const ARGUMENT: Type = Map(
    &[(".offset", Integer), (".size", Integer), (".value_kind", word_of!(ValueKind))],
    &[
        (".access", word_of!(Access)),
        (".actual_access", word_of!(Access)),
        (".address_space", word_of!(AddressSpace)),
        (".is_const", Truth),
        (".is_pipe", Truth),
        (".is_restrict", Truth),
        (".is_volatile", Truth),
        (".name", Text),
        (".pointee_align", Integer),
        (".type_name", Text),
    ],
);

const KERNEL: Type = Map(
    &[
        (".group_segment_fixed_size", Integer),
        (".kernarg_segment_align", Integer),
        (".kernarg_segment_size", Integer),
        (".max_flat_workgroup_size", Integer),
        (".name", Text),
        (".private_segment_fixed_size", Integer),
        (".sgpr_count", Integer),
        (".symbol", Text),
        (".vgpr_count", Integer),
        (".wavefront_size", Integer),
    ],
    &[
        (".args", List(&ARGUMENT)),
        (".device_enqueue_symbol", Text),
        (".language", Word(|word| LANGUAGES.iter().any(|it| it.as_bytes() == word))),
        (".language_version", Integers(2)),
        (".reqd_workgroup_size", Integers(3)),
        (".sgpr_spill_count", Integer),
        (".uniform_work_group_size", Integer),
        (".uses_dynamic_stack", Truth),
        (".vec_type_hint", Text),
        (".vgpr_spill_count", Integer),
        (".workgroup_processor_mode", Integer),
        (".workgroup_size_hint", Integers(3)),
    ],
);

const ROOT: Type = Map(
    &[("amdhsa.kernels", List(&KERNEL)), ("amdhsa.version", Integers(2))],
    &[("amdhsa.printf", List(&Text))],
);

pub(super) fn check(root: &Node) -> Result<(), MetadataError> {
    check_as(root, "the metadata", ROOT)
}

fn check_as(node: &Node, key: &str, expected: Type) -> Result<(), MetadataError> {
    let all = |nodes: &[Node], each| nodes.iter().try_for_each(|node| check_as(node, key, each));
    let wanted = match (expected, &node.value) {
        (Integer, Value::Signed(_) | Value::Unsigned(_))
        | (Truth, Value::Bool(_))
        | (Text, Value::Text(_)) => return Ok(()),
        (Word(knows), Value::Text(word)) if knows(word.as_bytes()) => return Ok(()),
        (Integers(count), Value::List(nodes)) if nodes.len() == count => {
            return all(nodes, Integer);
        }
        (List(&each), Value::List(nodes)) => return all(nodes, each),
        (Map(required, optional), Value::Map(pairs)) => {
            for (position, &(key, expected)) in required.iter().chain(optional).enumerate() {
                match pairs
                    .iter()
                    .find(|pair| matches!(&pair.0.value, Value::Text(own) if own == key))
                {
                    Some((_, node)) => check_as(node, key, expected)?,
                    None if position < required.len() => {
                        return Err(node.error(format!("`{key}` is missing")));
                    }
                    None => {}
                }
            }
            return Ok(());
        }
        (Integer, _) => "an integer",
        (Truth, _) => "true or false",
        (Text, _) => "a string: write `!str` before one that reads as a number or a truth value",
        (Word(_), _) => "one of the words that the runtime knows",
        (Integers(count), _) => &format!("a list of {count} integers"),
        (List(_), _) => "a list",
        (Map(..), _) => "a map",
    };
    Err(node.error(format!("{key} needs {wanted}")))
}
