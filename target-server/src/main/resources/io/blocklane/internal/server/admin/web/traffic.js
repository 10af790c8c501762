// Who is connected, how busy they are, and who was turned away.

const TRANSPORTS = { srp: "SRP", iser: "iSER", iscsi: "iSCSI/TCP", "nvme-tcp": "NVMe/TCP", "nvme-rdma": "NVMe/RDMA" };
const lines = texts => texts.some(Boolean) ? texts.filter(Boolean).map(text => el("div", {}, text + " ")) : "–";

// `ratesOf` gives an item's rates of reads and writes, if it has any.
function trafficColumns(ratesOf) {
  const busy = item => Object.entries(ratesOf(item) ?? {}).filter(([, rate]) => rate.iops > 0);
  const flow = (title, direction) => {
    const rateOf = item => ratesOf(item)?.[direction] ?? { iops: 0 };
    const texts = ({ iops, bandwidth }) => iops ? [count(iops) + " IOPS", bytes(bandwidth) + "/s"] : [];
    return { title, cell: item => lines(texts(rateOf(item))), order: item => rateOf(item).iops };
  };
  return [flow("Reads", "read"), flow("Writes", "write"), {
    title: "Latency, p99",
    cell: item => lines(busy(item).map(([direction, rate]) => `${micros(rate.p99_micros)} ${direction}`)),
    order: item => Math.max(0, ...busy(item).map(([, rate]) => rate.p99_micros)),
  }];
}

function showTraffic() {
  showTable("#connections", [
    textColumn("Host", one => one.host ?? "–"),
    textColumn("Initiator", one => one.initiator),
    textColumn("Address", one => one.address),
    ...inCluster() ? [textColumn("Node", one => one.node)] : [],
    { title: "Transport", cell: one => badge(TRANSPORTS[one.transport] ?? one.transport) },
    textColumn("Lane", one => one.lane),
    textColumn("Volumes", one => one.volumes.join(", ") || "–"),
    ...trafficColumns(one => one.rates),
    numberColumn("Errors", one => one.errors),
  ], latest.connections, {
    ifEmpty: outage ? "This is not known while the server does not answer." : `No host is connected. The server listens on ${latest.portals.join(", ")}.`,
  });
  showTable("#refusals", [
    { title: "Last", cell: one => moment(one.last), order: one => one.last },
    numberColumn("Times", one => one.count),
    textColumn("Who", one => one.who),
    textColumn("Why", one => one.reason),
  ], latest.refusals, { ifEmpty: "None since the server started." });
}
