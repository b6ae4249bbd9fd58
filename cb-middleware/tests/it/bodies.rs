//! A response is judged when its body ends.

use std::convert::Infallible;
use std::task::{Context, Poll, Waker};

use axum::Router;
use axum::extract::Request;
use axum::routing::get;
use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind, State};
use cb_middleware::{BreakerLayer, BreakerMiddleware, breaker_error};
use futures_util::{FutureExt, stream};
use http::{Response, StatusCode};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use reqwest::Body;
use reqwest_middleware::ClientBuilder;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, advance, sleep, timeout};
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::hyper_client;
use crate::support::{
    AT_ONCE, BRIEF, Backend, COOLDOWN, MILLI, SECOND, breaker, breaking_body, counts,
    plain_reqwest, serve, stalling_body,
};
use crate::ways::{Mock, Options, WAYS};

const URL: &str = "http://mock.invalid/";

fn stalling(parts: usize, gap: std::time::Duration) -> Mock {
    Mock::new(move |_| async move { Response::new(Body::wrap(stalling_body(parts, gap))) })
}

#[tokio::test]
async fn bodies_that_die_midway_open_the_circuit() {
    let server = Backend::start().await;
    for way in WAYS {
        let backend = breaker(3);
        let client = way.client(&backend, Options::default());

        for _ in 0..3 {
            let response = client.get(&server.url("/dies")).await.unwrap();
            assert!(response.text().await.unwrap_err().is_decode());
        }

        assert_eq!((backend.state(), counts(&backend)), (State::Open, [0, 3, 0]), "{way:?}");
    }
}

#[tokio::test]
async fn body_counts_once_whether_it_is_read_left_midway_or_never_read() {
    let server = Backend::start().await;
    for way in WAYS {
        let backend = breaker(1);
        let client = way.client(&backend, Options::default());

        let read = client.get(&server.url("/text")).await.unwrap();
        assert_eq!(counts(&backend), [0, 0, 0]);
        assert_eq!(read.text().await.unwrap(), "some text");
        client.get(&server.url("/stalls")).await.unwrap().chunk().await.unwrap();
        drop(client.get(&server.url("/dies")).await.unwrap());

        assert_eq!(counts(&backend), [3, 0, 0], "{way:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn failing_status_counts_at_once_and_its_body_adds_nothing() {
    for way in WAYS {
        let backend = breaker(9);
        let server = Mock::new(async |_| {
            Response::builder().status(503).body(Body::wrap(breaking_body())).unwrap()
        });

        let response = way.mocked(&backend, Options::default(), &server).get(URL).await.unwrap();
        assert_eq!(counts(&backend), [0, 1, 0]);
        response.text().await.unwrap_err();

        assert_eq!(counts(&backend), [0, 1, 0], "{way:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn idle_timeout_limits_each_wait_but_not_the_reader_or_the_whole() {
    let _sandbox = sandbox();
    for way in WAYS {
        let (backend, limit) = (breaker(1), Some(SECOND));
        let options = Options { idle_timeout: limit, timeout: limit, ..Options::default() };
        let client = way.mocked(&backend, options, &stalling(5, 900 * MILLI));
        let mut response = client.get(URL).await.unwrap();
        for _ in 0..5 {
            assert_eq!(response.chunk().await.unwrap().unwrap(), "part");
            sleep(60 * SECOND).await;
        }
        let started = Instant::now();

        let error = response.chunk().await.unwrap_err();

        assert!(error.is_timeout() && started.elapsed() == SECOND, "{way:?}: {error:?}");
        assert_eq!(breaker_error(&error.into()).unwrap().kind(), ErrorKind::TimedOut);
        assert_eq!(response.chunk().await.unwrap(), None);
        assert_eq!((backend.state(), backend.snapshot().timeouts), (State::Open, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn reader_who_gives_up_on_a_stalled_body_has_seen_a_failure() {
    let _sandbox = sandbox();
    for way in WAYS {
        for (patience, expected) in [(100 * MILLI, [1, 0, 0]), (30 * SECOND, [0, 1, 0])] {
            let backend = breaker(1);
            let client = way.mocked(&backend, Options::default(), &stalling(1, AT_ONCE));

            timeout(patience, client.get(URL).await.unwrap().text()).await.unwrap_err();

            assert_eq!(counts(&backend), expected, "{way:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn long_body_holds_no_place_and_its_first_part_decides_a_probe() {
    let _sandbox = sandbox();
    for way in WAYS {
        let builder = Breaker::builder("feed").threshold(1).cooldown(COOLDOWN);
        let backend = builder.max_concurrent(1).build().unwrap();
        backend.call(|| Err::<(), ()>(())).unwrap_err();
        advance(COOLDOWN).await;
        let client = way.mocked(&backend, Options::default(), &stalling(1, SECOND));

        let mut probe = client.get(URL).await.unwrap();
        assert_eq!((backend.state(), backend.snapshot().in_flight), (State::HalfOpen, 0));
        probe.chunk().await.unwrap();

        assert_eq!(backend.state(), State::Closed, "{way:?}");
        assert_eq!(client.ask().await, Ok(200));
    }
}

#[tokio::test]
async fn hypers_body_times_out_with_the_breakers_error_and_keeps_its_own_otherwise() {
    let (server, backend) = (Backend::start().await, breaker(9));
    let failure = async |path, limit| {
        let layer = BreakerLayer::http(backend.clone()).idle_timeout(limit).error_responses();
        let service = layer.build().unwrap().layer(hyper_client::client());
        let response = service.oneshot(hyper_client::get(&server.url(path))).await.unwrap();
        response.collect().await.unwrap_err()
    };

    let (stalled, broken) = (failure("/stalls", BRIEF).await, failure("/dies", COOLDOWN).await);

    assert_eq!(stalled.breaker_error().unwrap().kind(), ErrorKind::TimedOut);
    assert_eq!(stalled.to_string(), "breaker `backend`: the call timed out");
    assert!(broken.breaker_error().is_none() && broken.into_inner().is::<hyper::Error>());
    assert_eq!(counts(&backend), [0, 2, 0]);
}

#[tokio::test]
async fn servers_layer_judges_a_handlers_body_and_keeps_its_length() {
    let backend = breaker(9);
    let app = Router::new()
        .route("/text", get("some text"))
        .route("/dies", get(async || axum::body::Body::new(breaking_body())))
        .layer(BreakerLayer::http(backend.clone()).error_responses().build().unwrap());
    let address = serve(app).await;
    let get = |path| plain_reqwest().get(format!("http://{address}{path}")).send();

    assert_eq!(get("/text").await.unwrap().headers()["content-length"], "9");
    get("/dies").await.unwrap().text().await.unwrap_err();

    assert_eq!(counts(&backend), [1, 1, 0]);
}

#[tokio::test]
async fn reqwests_response_keeps_all_that_it_had() {
    let (server, backend) = (Backend::start().await, breaker(1));
    let middleware = BreakerMiddleware::new(backend.clone());
    let client = ClientBuilder::new(plain_reqwest()).with(middleware).build();
    let layered = BreakerLayer::http(backend.clone()).build().unwrap().layer(plain_reqwest());
    let request = || plain_reqwest().get(server.url("/moved")).build().unwrap();
    let bare = plain_reqwest().execute(request()).await.unwrap();

    for response in
        [client.execute(request()).await.unwrap(), layered.oneshot(request()).await.unwrap()]
    {
        assert_eq!(response.url().as_str(), server.url("/text"));
        assert_eq!(response.remote_addr(), Some(server.address));
        assert_eq!((response.content_length(), response.version()), (Some(9), bare.version()));
        assert_eq!(response.extensions().len(), bare.extensions().len());
        assert_eq!(response.headers()["content-type"], bare.headers()["content-type"]);
        assert_eq!(response.text().await.unwrap(), "some text");
    }
    assert_eq!(counts(&backend), [2, 0, 0]);
}

#[tokio::test]
async fn upgrade_is_a_success_and_still_works() {
    let greet = async |request: Request| {
        tokio::spawn(async {
            let connection = hyper::upgrade::on(request).await.unwrap();
            TokioIo::new(connection).write_all(b"hello").await.unwrap();
        });
        (StatusCode::SWITCHING_PROTOCOLS, [("connection", "upgrade"), ("upgrade", "chat")])
    };
    let url = format!("http://{}/", serve(Router::new().fallback(greet)).await);
    for way in WAYS {
        let (backend, mut greeting) = (breaker(1), String::new());
        let request = plain_reqwest().get(&url).header("connection", "upgrade");
        let client = way.client(&backend, Options { idle_timeout: Some(BRIEF), ..<_>::default() });

        let response = client.send(request.header("upgrade", "chat").build().unwrap()).await;

        assert_eq!(counts(&backend), [1, 0, 0], "{way:?}");
        let mut connection = response.unwrap().upgrade().await.unwrap();
        connection.read_to_string(&mut greeting).await.unwrap();
        assert_eq!(greeting, "hello");
    }
}

#[tokio::test]
async fn healthy_call_and_its_frames_allocate_nothing() {
    let inner = service_fn(|_: http::Request<()>| {
        // It makes the reader wait before each frame.
        let mut polls = 0;
        let frames = stream::poll_fn(move |_| {
            polls += 1;
            let frame = Ok::<_, Infallible>(Frame::data(Bytes::from_static(b"part")));
            if polls % 2 == 1 {
                Poll::Pending
            } else {
                Poll::Ready((polls <= 200).then_some(frame))
            }
        });
        std::future::ready(Ok::<_, Infallible>(Response::new(StreamBody::new(frames))))
    });
    // `idle_timeout` takes one timer for each body that has to wait.
    for (idle_timeout, allocations) in [(None, 0), (Some(COOLDOWN), 1)] {
        let backend = breaker(1);
        let mut builder = BreakerLayer::http(backend.clone()).timeout(COOLDOWN);
        if let Some(limit) = idle_timeout {
            builder = builder.idle_timeout(limit);
        }
        let mut service = builder.build().unwrap().layer(inner);
        let mut call = || {
            service.ready().now_or_never().unwrap().unwrap();
            let response = service.call(http::Request::new(())).now_or_never().unwrap();
            let mut body = std::pin::pin!(response.unwrap().into_body());
            let mut cx = Context::from_waker(Waker::noop());
            while !matches!(http_body::Body::poll_frame(body.as_mut(), &mut cx), Poll::Ready(None))
            {
            }
        };
        call();

        assert_eq!(allocation_counter::measure(call).count_total, allocations);
        assert_eq!(counts(&backend), [2, 0, 0]);
    }
}
