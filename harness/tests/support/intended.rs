//! The findings that the correct reference server is meant to draw.

use mcproof_model::Level;
use mcproof_reports::Finding;

/// It has pages of tools and returns audio, so that those are tested. Some hosts take neither.
pub fn is_intended(finding: &Finding) -> bool {
    let is_about = |words| finding.message.contains(words);
    finding.level == Level::Host && (is_about("on several pages") || is_about("a kind of media"))
}
