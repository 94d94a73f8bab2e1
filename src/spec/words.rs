//! Values that are written the same way in scenarios, histories and messages.

/// Implements `Serialize` and `Deserialize` through `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Declares an enum each of whose variants is written as one word.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $noun:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// How the value is written.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let is_it = |value: &Self| $crate::spec::words::same(value.as_str(), text);
                Self::ALL.iter().copied().find(is_it).ok_or_else(|| {
                    format!("{text:?} is not {}: expected {}", $noun, [$($word),+].join(", "))
                })
            }
        }

        $crate::spec::words::serde_as_text!($name);
    };
}

pub(crate) use {serde_as_text, words};

/// Compares words, ignoring letter case, outer spaces and the difference between `-` and `_`.
pub(crate) fn same(word: &str, text: &str) -> bool {
    let fold = |byte: u8| {
        if byte == b'-' {
            b'_'
        } else {
            byte.to_ascii_lowercase()
        }
    };
    word.bytes().map(fold).eq(text.trim().bytes().map(fold))
}

/// Reads a name such as `t3`: one letter, then a number.
pub(crate) fn numbered(letter: char, noun: &str, text: &str) -> Result<u32, String> {
    text.strip_prefix([letter, letter.to_ascii_uppercase()])
        .and_then(|digits| digits.parse().ok())
        .ok_or_else(|| format!("{text:?} is not {noun}: expected {letter}1, {letter}2, ..."))
}

/// Reads a count or a size.
pub(crate) fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.parse()
        .map_err(|_| format!("{text:?} is not a whole number in range"))
}

/// Writes `items` with `separator` between them.
pub(crate) fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(separator)
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
