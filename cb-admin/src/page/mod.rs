//! The dashboard: one document, the same for everyone. Its script gets all data from the JSON API.

use axum::http::header;
use axum::response::{Html, IntoResponse};

const PAGE: &str = concat!(
    include_str!("page.html"),
    "<style>\n",
    include_str!("page.css"),
    "</style>\n<script type=\"module\">\n",
    include_str!("dom.js"),
    include_str!("format.js"),
    include_str!("words.js"),
    include_str!("chart.js"),
    include_str!("views.js"),
    include_str!("detail.js"),
    include_str!("steady.js"),
    include_str!("service.js"),
    include_str!("commands.js"),
    include_str!("app.js"),
    "</script>\n",
);

/// The page may talk only to its own server, be framed by nobody, and turn no string into markup.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
    img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(crate) async fn page() -> impl IntoResponse {
    ([(header::CONTENT_SECURITY_POLICY, POLICY)], Html(PAGE))
}
