use crate::{Redis, eventually, free_port};

const SLOTS: usize = 16384;

/// Three masters, each with a third of the slots. The others go on when one is down.
pub struct Cluster {
    /// The masters, in the order of their slots, and then any replica.
    pub nodes: Vec<Redis>,
    /// The ports that clients and other nodes use.
    ports: Vec<u16>,
    configuration: String,
}

#[expect(clippy::must_use_candidate)]
impl Cluster {
    /// Starts one with these lines in each node's configuration. `tls-cluster yes` makes it speak TLS.
    pub fn start(configuration: &str) -> Self {
        let configuration = format!(
            "cluster-enabled yes\ncluster-node-timeout 1500\ncluster-require-full-coverage no\n\
             repl-diskless-sync-delay 0\n{configuration}"
        );
        let mut cluster = Self { nodes: Vec::new(), ports: Vec::new(), configuration };
        for third in 0..3 {
            let own = (0..SLOTS).filter(|slot| slot * 3 / SLOTS == third);
            let slots: Vec<_> = own.map(|slot| slot.to_string()).collect();
            let words = ["CLUSTER", "ADDSLOTS"].into_iter().chain(slots.iter().map(String::as_str));
            cluster.add_node().run::<()>(&words.collect::<Vec<_>>());
        }
        cluster.wait_for_all("INFO", "cluster_slots_ok:16384");
        cluster.wait_for_all("INFO", "cluster_state:ok");
        cluster
    }

    fn speaks_tls(&self) -> bool {
        self.configuration.contains("tls-cluster yes")
    }

    fn add_node(&mut self) -> &Redis {
        let tls_port = self.speaks_tls().then(free_port);
        let line = tls_port.map(|port| format!("tls-port {port}")).unwrap_or_default();
        let node = Redis::start(&format!("{}\n{line}", self.configuration));
        for port in &self.ports {
            node.run::<()>(&["CLUSTER", "MEET", "127.0.0.1", &port.to_string()]);
        }
        self.ports.push(tls_port.unwrap_or(node.port));
        self.nodes.push(node);
        self.nodes.last().unwrap()
    }

    fn wait_for_all(&self, question: &str, answer: &str) {
        let says = |node: &Redis| node.run::<String>(&["CLUSTER", question]).contains(answer);
        eventually(|| self.nodes.iter().all(says));
    }

    /// Gives the master at `index` a replica.
    pub fn replicate(&mut self, index: usize) {
        let master = self.id(index);
        let replica = self.add_node();
        eventually(|| replica.run::<String>(&["CLUSTER", "NODES"]).contains(&master));
        replica.run::<()>(&["CLUSTER", "REPLICATE", &master]);
        eventually(|| replica.run::<String>(&["INFO", "replication"]).contains("link_status:up"));
        self.wait_for_all("NODES", "slave");
    }

    /// The name of the node at `index`.
    pub fn id(&self, index: usize) -> String {
        self.nodes[index].run(&["CLUSTER", "MYID"])
    }

    /// The URL of the node at `index`.
    pub fn url(&self, index: usize) -> String {
        let scheme = if self.speaks_tls() { "rediss" } else { "redis" };
        format!("{scheme}://127.0.0.1:{}", self.ports[index])
    }

    /// The slot of `key`, and the index of the master that was given it.
    pub fn locate(&self, key: &str) -> (usize, usize) {
        let slot: usize = self.nodes[0].run(&["CLUSTER", "KEYSLOT", key]);
        (slot, slot * 3 / SLOTS)
    }
}
