//! The layer and the middleware, on made-up services and against real servers on loopback.

mod attribute;
mod classification;
mod grpc;
mod hyper_client;
mod layer;
mod queueing;
mod readiness;
mod reqwest_client;
mod retries;
mod retry_after;
mod server;
mod support;
