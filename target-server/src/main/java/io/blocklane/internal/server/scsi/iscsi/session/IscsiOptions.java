package io.blocklane.internal.server.scsi.iscsi.session;

import java.time.Duration;

/** @param openDiscovery whether a host that has CHAP credentials may list its targets without authenticating */
public record IscsiOptions(Duration loginTimeout, boolean openDiscovery) {}
