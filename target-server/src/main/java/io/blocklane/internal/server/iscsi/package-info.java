/** The iSCSI session layer, which TCP and iSER share. They differ only in their {@code Datamover}. */
@NullMarked
package io.blocklane.internal.server.iscsi;

import org.jspecify.annotations.NullMarked;
