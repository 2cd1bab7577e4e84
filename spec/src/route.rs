//! Routes as types, and as rows of a table.

use http::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Api, Requirement, Schema};

/// A route. Routers and clients are generic over it.
pub trait Route {
    /// Its row in the route table.
    const INFO: &'static RouteInfo;
    /// The request body, or `()` if the route reads none.
    type Request;
    /// The body of a successful reply, or one event of it.
    type Reply;
}

/// A row of the route table.
pub struct RouteInfo {
    /// The API that has it.
    pub api: Api,
    /// The name of its type.
    pub name: &'static str,
    /// What it does.
    pub summary: &'static str,
    /// Its method.
    pub method: Method,
    /// Its path, with `{name}` for each parameter.
    pub path: &'static str,
    /// The schema of its request body, if it reads one.
    pub request: Option<fn() -> &'static Schema>,
    /// The status of success.
    pub success: StatusCode,
    /// The body of success.
    pub reply: ReplyKind,
    /// Each status that refuses it, with the cause.
    pub refusals: &'static [(u16, &'static str)],
    /// Whether an accepted request counts against the hourly limit.
    pub spends_limit: bool,
    /// The requirement that an ordinary request succeeds. A host that lacks the route fails it.
    pub promise: Requirement,
    /// The requirement that a request is refused if its second id names nothing. Only a path with two ids has one.
    pub unknown_id: Option<Requirement>,
}

/// What a successful reply holds.
#[derive(Clone, Copy)]
pub enum ReplyKind {
    /// One JSON document.
    Json(fn() -> &'static Schema),
    /// A stream of [events](crate::winclaw::EVENTS).
    Events,
}

impl PartialEq for RouteInfo {
    fn eq(&self, other: &Self) -> bool {
        (self.api, self.name) == (other.api, other.name)
    }
}

impl Eq for RouteInfo {}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

impl RouteInfo {
    /// The names of the path's parameters, in order.
    pub fn parameters(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
    }

    /// The path with its parameters filled in and percent-encoded.
    ///
    /// # Panics
    /// If there are fewer `ids` than parameters.
    pub fn path_to(&self, ids: &[&str]) -> String {
        let mut ids = ids.iter();
        let fill = |segment: &str| match segment.starts_with('{') {
            true => utf8_percent_encode(ids.next().expect("an id for each parameter"), RESERVED).to_string(),
            false => segment.to_owned(),
        };
        self.path.split('/').map(fill).collect::<Vec<_>>().join("/")
    }
}

/// Declares an API's routes. Each list of them is made here, so that no other crate has to keep one:
///
/// - a type for each route, and `ALL` as their table;
/// - an enum, for a `match` that the compiler checks;
/// - a macro, for code that is generic over the types.
macro_rules! routes {
    ($api:expr, mod $module:ident, enum $enum:ident, macro $each:ident; $(
        #[doc = $summary:literal]
        $name:ident: $method:ident $path:literal ($($request:ident)?) -> $success:ident $reply:ident,
        promise: $promise:path,
        $(unknown_id: $unknown_id:path,)?
        spends_limit: $spends_limit:literal,
        refusals: [$($refusal:expr),* $(,)?];
    )*) => {
        $(
            #[doc = $summary]
            #[doc = concat!("\n\n`", stringify!($method), " ", $path, "`")]
            #[derive(Clone, Copy, Debug)]
            pub struct $name;

            impl $crate::Route for $name {
                const INFO: &'static $crate::RouteInfo = &$crate::RouteInfo {
                    api: $api,
                    name: stringify!($name),
                    summary: $summary.trim_ascii(),
                    method: http::Method::$method,
                    path: $path,
                    request: routes!(@option $(<$request as $crate::Wire>::schema)?),
                    success: http::StatusCode::$success,
                    reply: routes!(@reply $reply),
                    refusals: &[$($refusal),*],
                    spends_limit: $spends_limit,
                    promise: $promise,
                    unknown_id: routes!(@option $($unknown_id)?),
                };
                type Request = routes!(@type $($request)?);
                type Reply = $reply;
            }
        )*

        /// The route table.
        pub const ALL: &[&$crate::RouteInfo] = &[$(<$name as $crate::Route>::INFO),*];

        /// The routes of this API. A `match` on it does not compile until it names each new route.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enum {
            $(#[doc = $summary] $name),*
        }

        impl $enum {
            /// The variant for a row of the table.
            ///
            /// # Panics
            /// If `route` belongs to the other API.
            pub fn of(route: &$crate::RouteInfo) -> Self {
                let place = ALL.iter().position(|&row| row == route).expect("the route belongs to this API");
                [$(Self::$name),*][place]
            }
        }

        /// An array that holds a generic function once for each route of one API.
        ///
        /// With `f` as its argument it gives `[f::<Route>, …]`. With `f, bodies` it gives `[f::<Route, Request>, …]`,
        /// for the routes that read a body.
        #[macro_export]
        macro_rules! $each {
            ($function:ident) => { [$($function::<$crate::$module::routes::$name>),*] };
            ($function:ident, bodies) => {
                [$($($function::<$crate::$module::routes::$name, $crate::$module::$request>,)?)*]
            };
        }
    };
    (@type) => { () };
    (@type $request:ident) => { $request };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
    (@reply Event) => { $crate::ReplyKind::Events };
    (@reply $reply:ident) => { $crate::ReplyKind::Json(<$reply as $crate::Wire>::schema) };
}
pub(crate) use routes;
