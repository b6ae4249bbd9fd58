//! Redis Cluster.

use cb_core::{Breaker, Mode, Sharing, State};
use cb_fleet::protocol::Setup;
use cb_fleet::{Cluster, Peer, eventually, play, stated, throughout};
use cb_redis::Server;

use crate::servers::{Tls, uses_every_right};
use crate::{A_WHILE, documented_rights, fleet};

/// Two peers that were told of only the node at `index`.
fn peers(cluster: &Cluster, index: usize) -> [Peer; 2] {
    [(); 2].map(|()| Peer::start(Server::cluster([cluster.url(index)]), stated("db")))
}

/// Keys whose records are on the master at `index`.
fn keys_on(cluster: &Cluster, index: usize) -> Vec<String> {
    let is_there = |key: &String| cluster.locate(&format!("test:cb:{{db:{key}}}")).1 == index;
    (0..).map(|key: u32| key.to_string()).filter(is_there).take(3).collect()
}

fn sharing(breaker: &Breaker) -> Sharing {
    breaker.snapshot().sharing
}

/// Opens `key` by failures that neither peer has enough of alone.
fn trip(peers: &[Peer; 2], key: &str) {
    let breakers = peers.each_ref().map(|peer| peer.breaker.keyed(key));
    eventually(|| breakers.iter().all(|breaker| sharing(breaker) == Sharing::InSync));
    play(&breakers[0], "FFF");
    play(&breakers[1], "FF");
    eventually(|| breakers.iter().all(|breaker| breaker.state() == State::Open));
}

#[test]
#[ignore = "needs redis-server"]
fn a_slot_that_is_being_moved_cuts_nobody_off() {
    let cluster = Cluster::start("");
    let peers = peers(&cluster, 0);
    let stay_in_sync = || {
        assert_eq!(peers.each_ref().map(|peer| peer.guard.problem()), [None, None]);
        peers.iter().all(Peer::is_in_sync)
    };
    let (slot, from) = cluster.locate("test:cb:{db}");
    let (slot, to) = (slot.to_string(), (from + 1) % 3);
    cluster.nodes[to].run::<()>(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &cluster.id(from)]);
    cluster.nodes[from].run::<()>(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &cluster.id(to)]);
    let port = cluster.nodes[to].port.to_string();
    for key in ["test:cb:{db}", "test:cb:{db}:commands"] {
        cluster.nodes[from].run::<()>(&["MIGRATE", "127.0.0.1", &port, key, "0", "5000"]);
        throughout(A_WHILE, stay_in_sync);
    }
    play(&peers[0].breaker, "FFF");
    play(&peers[1].breaker, "FF");
    eventually(|| peers.iter().all(|peer| peer.breaker.state() == State::Open));
    peers[0].breaker.set_mode_confirmed(Mode::ForcedClosed).unwrap();

    for index in [to, from] {
        cluster.nodes[index].run::<()>(&["CLUSTER", "SETSLOT", &slot, "NODE", &cluster.id(to)]);
    }
    throughout(A_WHILE, stay_in_sync);
    assert_eq!(peers[1].breaker.snapshot().mode, Mode::ForcedClosed);
}

#[test]
#[ignore = "needs redis-server"]
fn a_dead_or_silent_shard_cuts_off_only_its_own_breakers() {
    for signal in ["KILL", "STOP"] {
        let cluster = Cluster::start("");
        let alive = cluster.locate("test:cb:{db}").1;
        let dead = (alive + 1) % 3;
        let (lost, kept) = (keys_on(&cluster, dead), keys_on(&cluster, alive));
        let peers = peers(&cluster, dead);
        cluster.nodes[dead].signal(signal);

        let lost: Vec<_> = lost.iter().map(|key| peers[0].breaker.keyed(key)).collect();
        let only_those_are_cut_off = || {
            assert!(peers.iter().all(|peer| sharing(&peer.breaker) == Sharing::InSync));
            lost.iter().all(|key| play(key, "S") == 1 && sharing(key) == Sharing::CutOff)
        };
        eventually(|| only_those_are_cut_off() && peers[0].guard.problem().is_some());
        throughout(A_WHILE, only_those_are_cut_off);
        for key in &kept {
            trip(&peers, key);
        }
        assert_eq!(peers[1].guard.problem(), None);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn the_fleet_follows_the_failover_of_a_dead_or_silent_master() {
    for signal in ["KILL", "STOP"] {
        let mut cluster = Cluster::start("");
        let master = cluster.locate("test:cb:{db}").1;
        cluster.replicate(master);
        let (peers, keys) = (peers(&cluster, master), keys_on(&cluster, master));
        cluster.nodes[master].signal(signal);
        eventually(|| {
            cluster.nodes[3].run::<String>(&["INFO", "replication"]).contains("role:master")
        });
        trip(&peers, &keys[0]);
        eventually(|| peers.iter().all(Peer::is_in_sync));
        peers[0].breaker.reset_confirmed().unwrap();
        eventually(|| peers[1].breaker.keyed(&keys[0]).state() == State::Closed);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn the_documented_rights_and_given_roots_are_enough_on_a_cluster() {
    let (tls, rights) = (Tls::issue(), documented_rights("test", true));
    let cluster = Cluster::start(&format!(
        "user shop on >word {rights}\ntls-cluster yes\n{}",
        tls.configuration
    ));
    let urls = vec![cluster.url(0).replace("//", "//shop:word@")];
    uses_every_right(&fleet(2, &tls.trusted_by(Setup { urls, cluster: true, ..Setup::default() })));
    for node in &cluster.nodes {
        let refusals = format!("{:?}", node.run::<redis::Value>(&["ACL", "LOG"]));
        // The client library tries to give its name, and does not mind being refused.
        let harmless =
            ["\"client|setinfo\"", "\"client\""].map(|name| refusals.matches(name).count());
        assert_eq!(refusals.matches("\"reason\"").count(), harmless[0] + harmless[1], "{refusals}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_force_reaches_its_keys_record_once_that_shard_is_back() {
    let cluster = Cluster::start("");
    let other = (cluster.locate("test:cb:{db}").1 + 1) % 3;
    let (shard, key) = (&cluster.nodes[other], &keys_on(&cluster, other)[0]);
    let peer = Peer::start(Server::cluster([cluster.url(0)]), stated("db"));
    let breaker = peer.breaker.keyed(key);
    eventually(|| sharing(&breaker) == Sharing::InSync);
    shard.run::<()>(&["ACL", "SETUSER", "default", "-evalsha"]);
    breaker.set_mode_confirmed(Mode::ForcedOpen).unwrap();
    assert!(peer.guard.problem().is_some());
    shard.run::<()>(&["ACL", "SETUSER", "default", "+evalsha"]);
    let record = || shard.run::<String>(&["GET", &format!("test:cb:{{db:{key}}}")]);
    eventually(|| record().contains("forced_open") && peer.is_in_sync());
}

#[test]
#[ignore = "needs redis-server"]
fn a_report_whose_answer_is_late_is_not_sent_again() {
    let cluster = Cluster::start("");
    let peer = Peer::start(Server::cluster([cluster.url(0)]), stated("db"));
    let other = (cluster.locate("test:cb:{db}").1 + 1) % 3;
    let (shard, key) = (&cluster.nodes[other], peer.breaker.keyed(&keys_on(&cluster, other)[0]));
    eventually(|| sharing(&key) == Sharing::InSync);
    let mut monitor = redis::Client::open(shard.url()).unwrap().get_connection().unwrap();
    redis::cmd("MONITOR").exec(&mut monitor).unwrap();

    shard.signal("STOP");
    play(&key, "F");
    eventually(|| sharing(&key) == Sharing::CutOff);
    shard.signal("CONT");
    eventually(|| sharing(&key) == Sharing::InSync);
    shard.run::<()>(&["ECHO", "the end"]);
    let next = || redis::from_redis_value::<String>(monitor.recv_response().unwrap()).unwrap();
    let lines = std::iter::repeat_with(next).take_while(|line| !line.contains("the end"));
    assert_eq!(lines.filter(|line| line.contains(r#"\"report\":"#)).count(), 1);
}
