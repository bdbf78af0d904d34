//! A tree of named values, so that one printer serves every format.

use alloc::borrow::Cow;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Display;

use crate::region::text;

/// Named values, in the order in which they should be shown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details(pub Vec<(Cow<'static, str>, Value)>);

/// One value among [`Details`].
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// No value.
    Null,
    /// Yes or no.
    Bool(bool),
    /// A count or a size.
    Unsigned(u64),
    /// A number that may be below zero.
    Signed(i64),
    /// An offset or a set of bits, best shown in hexadecimal.
    Hex(u64),
    /// A number with a fraction.
    Float(f64),
    /// Text from the file. It may hold control characters.
    Text(String),
    /// Several values.
    List(Vec<Value>),
    /// Named values.
    Map(Details),
}

impl Details {
    /// The value with this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// Adds a value, unless it is null or has nothing in it.
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => {}
            Value::List(items) if items.is_empty() => {}
            Value::Map(map) if map.0.is_empty() => {}
            value => self.0.push((name.into(), value)),
        }
        self
    }
}

impl Value {
    pub(crate) fn shown(value: impl Display) -> Self {
        Self::Text(value.to_string())
    }

    pub(crate) fn hex(value: impl Into<u64>) -> Self {
        Self::Hex(value.into())
    }

    pub(crate) fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub(crate) fn try_list<T: Into<Self>, E>(
        items: impl Iterator<Item = Result<T, E>>,
    ) -> Result<Self, E> {
        items.map(|item| item.map(Into::into)).collect::<Result<_, _>>().map(Self::List)
    }
}

macro_rules! conversions {
    ($($type:ty => |$value:ident| $result:expr;)*) => {$(
        impl From<$type> for Value {
            fn from($value: $type) -> Self {
                $result
            }
        }
    )*};
}

conversions! {
    bool => |value| Self::Bool(value);
    u8 => |value| Self::Unsigned(value.into());
    u16 => |value| Self::Unsigned(value.into());
    u32 => |value| Self::Unsigned(value.into());
    u64 => |value| Self::Unsigned(value);
    i64 => |value| Self::Signed(value);
    &str => |value| Self::Text(value.into());
    &[u8] => |value| Self::Text(text(value));
    Details => |value| Self::Map(value);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
