// An OPC UA client that shares no code with the server. It prints what it finds on each endpoint.
const opcua = require("node-opcua-client");

const [url, userName, password, folder] = process.argv.slice(2);
const { AttributeIds, DataType, MessageSecurityMode, SecurityPolicy } = opcua;
const POLICIES = ["None", "Basic256Sha256", "Aes128_Sha256_RsaOaep", "Aes256_Sha256_RsaPss"];
const node = (name) => `ns=2;s=${name}`;

async function visit(policy, clientCertificateManager, ratio) {
  const client = opcua.OPCUAClient.create({
    securityPolicy: SecurityPolicy[policy],
    securityMode: MessageSecurityMode[policy === "None" ? "None" : "SignAndEncrypt"],
    connectionStrategy: { maxRetry: 0 },
    clientCertificateManager,
  });
  const user = { type: opcua.UserTokenType.UserName, userName, password };
  const options = { requestedPublishingInterval: 100, publishingEnabled: true };
  const endpoint = { endpointUrl: url, userIdentity: user };
  return client.withSubscriptionAsync(endpoint, options, async (session, subscription) => {
    const nodeId = node("process.ratio");
    const asked = { samplingInterval: 5000, queueSize: 0 };
    const item = await subscription.monitor({ nodeId }, asked, opcua.TimestampsToReturn.Both);
    const heard = new Promise((done) =>
      item.on("changed", ({ value }) => value.value === ratio && done(value.value)),
    );
    const value = { value: { dataType: DataType.Double, value: ratio } };
    const written = await session.write({ nodeId, attributeId: AttributeIds.Value, value });
    const browsed = await session.browse(node("cameras.wire.speed_m_min"));
    const unit = await session.read({ nodeId: node("cameras.wire.speed_m_min.EngineeringUnits") });
    return {
      written: written.name,
      heard: await heard,
      revised: [item.result.revisedSamplingInterval, item.result.revisedQueueSize],
      properties: browsed.references.map(({ browseName }) => browseName.name),
      unit: unit.value.value.displayName.text,
    };
  });
}

async function main() {
  const { OPCUACertificateManager } = require("node-opcua-certificate-manager");
  const settings = { rootFolder: folder, automaticallyAcceptUnknownCertificate: true };
  const certificates = new OPCUACertificateManager(settings);
  const found = [];
  for (const policy of POLICIES) found.push(await visit(policy, certificates, found.length + 1));
  console.log(`\n${JSON.stringify(found)}`);
  process.exit(0);
}

main();
