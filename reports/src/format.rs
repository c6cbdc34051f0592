//! The formats in which a report can be written.

use crate::{Checkout, Report, badge, github, html, json, junit, lcov, markdown, sarif};
use std::{fmt, str::FromStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Junit,
    Sarif,
    Markdown,
    Github,
    Html,
    Badge,
    Lcov,
}

impl Format {
    pub const ALL: [Self; 8] =
        [Self::Json, Self::Junit, Self::Sarif, Self::Markdown, Self::Github, Self::Html, Self::Badge, Self::Lcov];

    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Junit => "junit",
            Self::Sarif => "sarif",
            Self::Markdown => "markdown",
            Self::Github => "github",
            Self::Html => "html",
            Self::Badge => "badge",
            Self::Lcov => "lcov",
        }
    }

    pub fn render(self, report: &Report) -> String {
        self.render_in(report, &Checkout::default())
    }

    /// Like [`render`](Self::render), but SARIF, annotations and LCOV give their paths from the root of the checkout.
    pub fn render_in(self, report: &Report, checkout: &Checkout) -> String {
        match self {
            Self::Json => json::render(report),
            Self::Junit => junit::render(report),
            Self::Sarif => sarif::render(report, checkout),
            Self::Markdown => markdown::render(report),
            Self::Github => github::render(report, checkout),
            Self::Html => html::render(report),
            Self::Badge => badge::render(report),
            Self::Lcov => lcov::render(report, checkout),
        }
    }
}

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(text: &str) -> Result<Self, UnknownFormat> {
        Self::ALL.into_iter().find(|format| format.name().eq_ignore_ascii_case(text)).ok_or(UnknownFormat)
    }
}

/// The error for a name that is not that of a [`Format`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownFormat;

impl fmt::Display for UnknownFormat {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the formats are: {}", Format::ALL.map(Format::name).join(", "))
    }
}

impl std::error::Error for UnknownFormat {}
