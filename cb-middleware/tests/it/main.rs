//! The layer and the middleware, on made-up services and against real servers on loopback.

mod attribute;
mod bodies;
mod classification;
mod extensions;
mod grpc;
mod grpc_faults;
mod grpc_server;
mod grpc_streams;
mod hyper_client;
mod idempotency;
mod layer;
mod limits;
mod own_side;
mod queueing;
mod readiness;
mod reqwest_client;
mod reservations;
mod retries;
mod retry_after;
mod server;
mod spawning;
mod support;
mod timing;
mod ways;
