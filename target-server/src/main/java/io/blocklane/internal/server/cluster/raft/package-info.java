/**
 * Apache Ratis behind two small interfaces, and the recovery of its log files. Ratis does the consensus and the log
 * shipping. The classes here close the gaps between what Ratis does and what Raft promises.
 */
@NullMarked
package io.blocklane.internal.server.cluster.raft;

import org.jspecify.annotations.NullMarked;
