//! Stores HTTP headers as a list of `name: value` strings. Each byte is written as the character with that number, as
//! in Latin-1, so that a value which is not UTF-8 survives.

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, SeqAccess, Visitor},
};
use std::{borrow::Cow, fmt};

/// Room for this many headers is made before any is read.
const USUAL_COUNT: usize = 8;

#[derive(Default)]
pub struct Headers(pub HeaderMap);

impl Headers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Headers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect::<String>();
        serializer.collect_seq(self.0.iter().map(|(name, value)| format!("{name}: {}", text(value))))
    }
}

impl<'de> Deserialize<'de> for Headers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(HeaderMap::with_capacity(USUAL_COUNT)))
    }
}

impl<'de> Visitor<'de> for Headers {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of headers")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut lines: A) -> Result<Self, A::Error> {
        /// Borrows the string from the input, unless it has escapes.
        #[derive(Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some(Text(line)) = lines.next_element()? {
            let (name, value) = parse(&line).ok_or_else(|| A::Error::custom("a header is not `name: value`"))?;
            self.0.try_append(name, value).map_err(|_| A::Error::custom("there are too many headers"))?;
        }
        Ok(self)
    }
}

fn parse(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    let value = value.strip_prefix(' ').unwrap_or(value);

    let bytes: Cow<[u8]> = if value.is_ascii() {
        value.as_bytes().into()
    } else {
        value.chars().map(|c| u8::try_from(c).ok()).collect::<Option<_>>()?
    };
    Some((name.parse().ok()?, HeaderValue::from_bytes(&bytes).ok()?))
}
