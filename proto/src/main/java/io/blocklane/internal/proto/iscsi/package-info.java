/** The wire formats of iSCSI (RFC 7143). */
@NullMarked
package io.blocklane.internal.proto.iscsi;

import org.jspecify.annotations.NullMarked;
