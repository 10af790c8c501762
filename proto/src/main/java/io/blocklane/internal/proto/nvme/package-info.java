/**
 * The wire formats of NVMe over Fabrics. "Base" stands for the NVM Express Base Specification 2.0, "NVM" for the NVM
 * Command Set Specification 1.0, and "TCP" and "RDMA" for the two transport specifications.
 */
@NullMarked
package io.blocklane.internal.proto.nvme;

import org.jspecify.annotations.NullMarked;
