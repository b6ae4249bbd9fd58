//! Passwords, TLS, Sentinel and Cluster.

use cb_fleet::protocol::{Ask, Setup};
use cb_fleet::{Member, Redis, eventually, free_port};

use crate::{all_have, fleet, member, millis, trip_together};

fn urls(url: String) -> Setup {
    Setup { urls: vec![url], ..Setup::default() }
}

#[test]
#[ignore = "needs redis-server"]
fn a_user_with_a_password_and_the_documented_rights_can_share() {
    let rights =
        "~test:cb:* &test:cb +select +subscribe +evalsha +eval +time +get +set +pexpire +publish";
    let redis = Redis::start(&format!("requirepass other\nuser shop on >p@ss/word {rights}"));
    trip_together(&fleet(
        2,
        &urls(format!("redis://shop:p%40ss%2Fword@127.0.0.1:{}/3", redis.port)),
    ));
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
    let folder = tempfile::tempdir().unwrap();
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (certificate, key) = (folder.path().join("cert.pem"), folder.path().join("key.pem"));
    std::fs::write(&certificate, issued.cert.pem()).unwrap();
    std::fs::write(&key, issued.signing_key.serialize_pem()).unwrap();
    let port = free_port();
    let files = format!("tls-cert-file {}\ntls-key-file {}", certificate.display(), key.display());
    let _redis = Redis::start(&format!("tls-port {port}\ntls-auth-clients no\n{files}"));

    let untrusting = urls(format!("rediss://127.0.0.1:{port}"));
    trip_together(&fleet(
        2,
        &Setup { root_certificate: Some(issued.cert.pem()), ..untrusting.clone() },
    ));
    let refused = member(&untrusting);
    eventually(|| refused.look().problem.is_some_and(|problem| problem.contains("certificate")));
    assert_eq!(refused.look().state, "closed");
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

#[test]
#[ignore = "needs redis-server"]
fn the_fleet_works_on_a_cluster_and_through_its_failover() {
    let mut nodes: Vec<_> = (0..4)
        .map(|_| {
            let bus = free_port();
            let node = format!("cluster-enabled yes\ncluster-port {bus}\ncluster-node-timeout 1000\nrepl-diskless-sync-delay 0");
            (Redis::start(&node), bus)
        })
        .collect();
    // The breaker's own slot is the first node's, and the last node is that one's replica.
    let slot: u32 = nodes[0].0.run(&["CLUSTER", "KEYSLOT", crate::KEY]);
    for (index, (node, bus)) in (0..).zip(&nodes) {
        let third = (slot / 5462 + index) % 3;
        if index < 3 {
            let range =
                [third * 5462, ((third + 1) * 5462 - 1).min(16383)].map(|slot| slot.to_string());
            node.run::<()>(&["CLUSTER", "ADDSLOTSRANGE", &range[0], &range[1]]);
        }
        nodes[0].0.run::<()>(&[
            "CLUSTER",
            "MEET",
            "127.0.0.1",
            &node.port.to_string(),
            &bus.to_string(),
        ]);
    }
    let is_up =
        |node: &Redis| node.run::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok");
    eventually(|| nodes.iter().all(|(node, _)| is_up(node)));
    nodes[3].0.run::<()>(&[
        "CLUSTER",
        "REPLICATE",
        &nodes[0].0.run::<String>(&["CLUSTER", "MYID"]),
    ]);
    eventually(|| replica_is_ready(&nodes[3].0));
    eventually(|| {
        nodes.iter().all(|(node, _)| node.run::<String>(&["CLUSTER", "NODES"]).contains("slave"))
    });

    let members = fleet(
        2,
        &Setup {
            urls: nodes.iter().map(|(node, _)| node.url()).collect(),
            cluster: true,
            ..Setup::default()
        },
    );
    for key in ["a", "b", "c", "d", "e", "f"] {
        let play = |member: &Member, outcomes: &str| {
            member.ask(&Ask::Play { key: Some(key.into()), outcomes: outcomes.into() })
        };
        play(&members[0], "FFF");
        play(&members[1], "FF");
        eventually(|| members.iter().all(|member| play(member, "").state == "open"));
    }
    assert!(nodes.iter().take(3).filter(|(node, _)| node.run::<u32>(&["DBSIZE"]) > 0).count() > 1);

    nodes.remove(0).0.kill();
    eventually(|| all_have(&members, "cut_off"));
    eventually(|| nodes[2].0.run::<String>(&["INFO", "replication"]).contains("role:master"));
    eventually(|| nodes.iter().all(|(node, _)| is_up(node)));
    assert!(eventually(|| all_have(&members, "in_sync")) < millis(3000));
    trip_together(&members);
}
