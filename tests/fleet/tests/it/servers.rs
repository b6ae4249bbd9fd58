//! Passwords, TLS and Sentinel.

use cb_fleet::protocol::Setup;
use cb_fleet::{Member, Redis, eventually, free_port, stated};
use cb_redis::{Config, Server};

use crate::{all_have, documented_rights, fleet, member, millis, trip_together};

fn urls(url: String) -> Setup {
    Setup { urls: vec![url], ..Setup::default() }
}

#[test]
#[ignore = "needs redis-server"]
fn a_user_with_a_password_and_the_documented_rights_can_share() {
    for (namespace, encoded) in [("shop:eu", "shop:eu"), ("shop/eu", "shop%2Feu")] {
        let rights = documented_rights(encoded, false);
        let redis = Redis::start(&format!("user shop on >p@ss/word {rights}"));
        let url = format!("redis://shop:p%40ss%2Fword@127.0.0.1:{}/3", redis.port);
        uses_every_right(&fleet(2, &Setup { namespace: Some(namespace.into()), ..urls(url) }));
    }
}

/// Trips and forces the fleet, and checks that Redis refused nothing.
pub fn uses_every_right(members: &[Member]) {
    trip_together(members);
    assert_eq!(members[0].steer("forced_closed").error, None);
    eventually(|| all_have(members, "forced_closed"));
    assert!(members.iter().all(|member| !member.log().contains("cb_redis")));
}

#[test]
#[ignore = "needs redis-server"]
fn the_rights_that_release_0_1_asked_for_are_still_enough() {
    let rights =
        "~test:cb:* &test:cb +select +subscribe +evalsha +eval +time +get +set +pexpire +publish";
    let redis = Redis::start(&format!("user shop on >word resetchannels {rights}"));
    let members = fleet(2, &urls(format!("redis://shop:word@127.0.0.1:{}", redis.port)));
    trip_together(&members);
    assert_eq!(members[0].steer_key("eu", "forced_open").error, None);
    eventually(|| members[1].play_key("eu", "").mode == "forced_open");
    assert!(members[0].log().contains("can't be searched"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_refused_password_is_reported_and_never_shown() {
    // With no HELLO, the server's error quotes that command's arguments.
    for configuration in ["requirepass right", "rename-command HELLO \"\""] {
        let redis = Redis::start(configuration);
        let refused = member(&urls(format!("redis://:hunter2@127.0.0.1:{}", redis.port)));
        eventually(|| refused.log().contains("go on locally"));
        let seen = refused.steer("forced_open");
        assert_eq!(seen.sharing, "cut_off");
        assert!(!format!("{}{seen:?}", refused.log()).contains("hunter2"));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn tls_works_with_a_trusted_certificate_and_only_then() {
    let (tls, port) = (Tls::issue(), free_port());
    let _redis = Redis::start(&format!("tls-port {port}\n{}", tls.configuration));
    let untrusting = urls(format!("rediss://127.0.0.1:{port}"));
    trip_together(&fleet(2, &tls.trusted_by(untrusting.clone())));
    let as_the_systems = vec![("SSL_CERT_FILE".to_owned(), tls.path("cert.pem"))];
    fleet(1, &Setup { environment: as_the_systems, ..untrusting.clone() });

    let refused = member(&untrusting);
    eventually(|| refused.look().problem.is_some_and(|problem| problem.contains("certificate")));
    assert_eq!(refused.look().state, "closed");
}

#[test]
#[ignore = "needs redis-server"]
fn a_client_certificate_is_presented() {
    let (tls, port) = (Tls::issue(), free_port());
    let _redis =
        Redis::start(&format!("tls-port {port}\n{}\ntls-auth-clients yes", tls.configuration));
    let read = |file| std::fs::read(tls.path(file)).unwrap();
    let server =
        Server::from(format!("rediss://127.0.0.1:{port}")).root_certificates(read("cert.pem"));
    let start = |server| {
        Config::new(server, "test").share_breakers([stated("db").build().unwrap()]).start().unwrap()
    };
    let (anonymous, known) = (
        start(server.clone()),
        start(server.client_certificate(read("cert.pem"), read("key.pem"))),
    );
    eventually(|| known.problem().is_none());
    assert!(anonymous.problem().is_some());
}

/// A certificate for loopback, and the lines that make Redis use it.
pub struct Tls {
    folder: tempfile::TempDir,
    pub configuration: String,
}

impl Tls {
    pub fn issue() -> Self {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let mut tls = Self { folder: tempfile::tempdir().unwrap(), configuration: String::new() };
        let (certificate, key) = (tls.path("cert.pem"), tls.path("key.pem"));
        std::fs::write(&certificate, issued.cert.pem()).unwrap();
        std::fs::write(&key, issued.signing_key.serialize_pem()).unwrap();
        tls.configuration = format!(
            "tls-auth-clients no\ntls-cert-file {certificate}\ntls-ca-cert-file {certificate}\ntls-key-file {key}"
        );
        tls
    }

    fn path(&self, file: &str) -> String {
        self.folder.path().join(file).display().to_string()
    }

    /// For a member on a system whose own roots can't be read.
    pub fn trusted_by(&self, setup: Setup) -> Setup {
        let missing = |variable: &str| (variable.to_owned(), self.path("missing"));
        Setup {
            root_certificate: std::fs::read_to_string(self.path("cert.pem")).ok(),
            environment: vec![missing("SSL_CERT_FILE"), missing("SSL_CERT_DIR")],
            ..setup
        }
    }
}

fn replica_is_ready(replica: &Redis) -> bool {
    replica.run::<String>(&["INFO", "replication"]).contains("master_link_status:up")
}

#[test]
#[ignore = "needs redis-server"]
fn the_fleet_follows_a_sentinel_failover() {
    for master_dies in [true, false] {
        let mut master = Redis::start("repl-diskless-sync-delay 0");
        let replica = Redis::start(&format!("replicaof 127.0.0.1 {}", master.port));
        eventually(|| replica_is_ready(&replica));
        let watch = format!(
            "sentinel monitor Main 127.0.0.1 {} 1\nsentinel down-after-milliseconds Main 1000",
            master.port
        );
        let sentinel = Redis::sentinel(&watch);
        let dead_sentinel = format!("redis://127.0.0.1:{}", free_port());
        let setup = Setup {
            urls: vec![dead_sentinel, sentinel.url()],
            master: Some("redis://Main".into()),
            ..Setup::default()
        };
        let members = fleet(3, &setup);
        eventually(|| {
            format!("{:?}", sentinel.run::<redis::Value>(&["SENTINEL", "REPLICAS", "Main"]))
                .contains("\"ok\"")
        });

        if master_dies {
            master.kill();
        } else {
            sentinel.run::<()>(&["SENTINEL", "FAILOVER", "Main"]);
        }
        eventually(|| {
            sentinel.run::<(String, u16)>(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "Main"]).1
                == replica.port
        });
        let have_moved = || replica.run::<(String, u32)>(&["PUBSUB", "NUMSUB", "test:cb"]).1 == 3;
        assert!(eventually(|| have_moved() && all_have(&members, "in_sync")) < millis(3000));
        trip_together(&members);
    }
}
