//! `#[serde(with = "crate::as_plain")]`, for a field that holds [`Bytes`].

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) trait HoldsBytes {
    type Plain: Serialize + DeserializeOwned;

    fn to_plain(&self) -> Self::Plain;
    fn from_plain(plain: Self::Plain) -> Self;
}

impl HoldsBytes for Bytes {
    type Plain = Vec<u8>;

    fn to_plain(&self) -> Vec<u8> {
        self.to_vec()
    }

    fn from_plain(plain: Vec<u8>) -> Bytes {
        plain.into()
    }
}

impl<T: HoldsBytes> HoldsBytes for Option<T> {
    type Plain = Option<T::Plain>;

    fn to_plain(&self) -> Self::Plain {
        self.as_ref().map(T::to_plain)
    }

    fn from_plain(plain: Self::Plain) -> Self {
        plain.map(T::from_plain)
    }
}

impl<T: HoldsBytes> HoldsBytes for [T; 2] {
    type Plain = [T::Plain; 2];

    fn to_plain(&self) -> Self::Plain {
        self.each_ref().map(T::to_plain)
    }

    fn from_plain(plain: Self::Plain) -> Self {
        plain.map(T::from_plain)
    }
}

pub(crate) fn serialize<S: Serializer>(field: &impl HoldsBytes, serializer: S) -> Result<S::Ok, S::Error> {
    field.to_plain().serialize(serializer)
}

pub(crate) fn deserialize<'de, T: HoldsBytes, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::Plain::deserialize(deserializer).map(T::from_plain)
}
