# The public corpora that wb.datasets downloads from GitHub, each pinned to a commit and checksums.
tau-airline:
  description: 'GPT-4o as an airline''s support agent: 50 tasks, 4 trials each, with answer keys'
  runs: 200
  licence: MIT
  credit: tau-bench, by Sierra
  repository: sierra-research/tau-bench
  commit: 59a200c6d575d595120f1cb70fea53cef0632f6b
  files:
    historical_trajectories/gpt-4o-airline.json: {bytes: 4114038, sha256: e9e6c0297660c537f83d4fd9c476ce7a9a86ecd2784874b7bfc13be598e37bfa}
agentrx-retail:
  description: A retail support agent, with the critical step and category of each failed run
  runs: 102
  licence: MIT
  credit: AgentRx, by Microsoft; labels by its annotators, on tau-bench tasks
  repository: microsoft/AgentRx
  commit: f228165bfec60a801fd5fedd9d8ffe0f9de0c69d
  files:
    data/tau_retail/tau_dataset_full.json: {bytes: 2982649, sha256: cbc4f9cec3de97e4ecf3908005ad62d4e309c767e0afc23a898425f5d56e6a33}
    data/tau_retail/tau_dataset_failed.json: {bytes: 900014, sha256: 17f8b3356d1124274cc7ed0215b5ff696970073dbed57394c60e775d5f85d717}
    data/ground_truth/tau_ground_truth.json: {bytes: 33335, sha256: 58067689b2ec42f9cbfec2a84ec08d39cea4d8270617b55d0185862753642d16}
    data/policies/retail_policy.txt: {bytes: 5700, sha256: 55e04468c37e5396dd4f97f63f4bc2d169a43c115ebc0fd72cb0bb0fa5e05fc8}
    data/tool_schemas/tools_structure.json: {bytes: 21485, sha256: 6d4d854cae8cc895e5fe7e851867c4cf1728b2cfbf9c541647e1bb945c16d3a2}
who-and-when:
  description: Failed multi-agent runs on AssistantBench questions, with the critical step and agent
  runs: 56
  licence: MIT
  credit: Who&When, by Ming Yin and others; labels by its annotators
  repository: ag2ai/Agents_Failure_Attribution
  commit: f4d2b6da464a826580e59b3a0eae15ea2d642d7c
  files:
    Who&When/Algorithm-Generated/100.json: {bytes: 21094, sha256: 2fffcaae6cac96e4a9ae7595a28063b590888baa73d08cdf9c0054adac4c9aa6}
    Who&When/Algorithm-Generated/101.json: {bytes: 14062, sha256: 765a5c7040a7007afd6d9c8faf83c23bab300243d531d3e53b135baa7e9186cc}
    Who&When/Algorithm-Generated/102.json: {bytes: 9293, sha256: 935774d2cb98bf7e6453a7a6aff94fe2bd98267274728a0417f1c441e7b312e8}
    Who&When/Algorithm-Generated/103.json: {bytes: 32540, sha256: f0f8d82f14a673ae00c24aca1e771827049844f6cfa15d61d4b72c74affe98c4}
    Who&When/Algorithm-Generated/104.json: {bytes: 27525, sha256: af8a08cdf6d265bc060ecae77ed99caa5b5733f7aa663f4d8bc766cf650a7b20}
    Who&When/Algorithm-Generated/105.json: {bytes: 14915, sha256: 8a91aa3665b1591c5398dc9fcdedb00fba2606a7b1bb61e373302461c92cdb00}
    Who&When/Algorithm-Generated/106.json: {bytes: 13853, sha256: 6ee195b9ce76f789e0b36fad153a353ff8fd28641bd79e6c9bbe2a8fd3444e20}
    Who&When/Algorithm-Generated/107.json: {bytes: 20172, sha256: 6fe95191a37d81f0432c0c362358d6cc01612c10f1ef5dd3af8dcc40e83dcdd6}
    Who&When/Algorithm-Generated/108.json: {bytes: 72043, sha256: bea42c85187bd977d955eceb4115755c459c772b671e4e9733ec608a733dbfef}
    Who&When/Algorithm-Generated/109.json: {bytes: 32977, sha256: 66dfd5cdafa2dc50f1283b55f9e935f617b9d80a69b4bbf474de604c1ff8b1c3}
    Who&When/Algorithm-Generated/110.json: {bytes: 60293, sha256: 9d0c62059ce461390fe0bea7d6bd78fb6c2e1e01946e541c950d56897383f340}
    Who&When/Algorithm-Generated/111.json: {bytes: 24084, sha256: facf13a0720f86bd6bfc0007a9212b1421532713443a359ca7f11f7109c4ff81}
    Who&When/Algorithm-Generated/112.json: {bytes: 20762, sha256: 48e2eb4577bf8e09f2d6618561bd5977d535fabfb9ef5c9deb89ad5f1a04c1d1}
    Who&When/Algorithm-Generated/113.json: {bytes: 25204, sha256: a9957b1fb43af7e76f59013a66024da0ef3a281a4843343f45d7d1cc8a6b651e}
    Who&When/Algorithm-Generated/114.json: {bytes: 22124, sha256: 24948fd74affe6245b8ade2d5aef16717b30aaf6892ff786cbc847fe82d293a6}
    Who&When/Algorithm-Generated/115.json: {bytes: 18081, sha256: 7c733ad545d325537e73fa8ededb05db9ebe238128c3ec64d7b29f4763f4bb1a}
    Who&When/Algorithm-Generated/116.json: {bytes: 22322, sha256: f2256cbc9c5789a0f02af1b60b697064d4785092d5b2c867c5477ed94e7f7dcb}
    Who&When/Algorithm-Generated/117.json: {bytes: 18231, sha256: b5d1c09a002433e5659f3ac661e8b216a5a3b57dfc13c9bd0e856b224d323854}
    Who&When/Algorithm-Generated/118.json: {bytes: 19744, sha256: 638fc3382279bd5ee7bf32e763192ca2621845b2a9eb874751648decfe4a3ffa}
    Who&When/Algorithm-Generated/119.json: {bytes: 19436, sha256: ea5043b639c87444994e59a256f7048613e6c86f36c84431c6d12852c0b3b8a6}
    Who&When/Algorithm-Generated/120.json: {bytes: 25048, sha256: d184a3fb08d6746c471464f03f3bb6a3cbb46b58ebb80e8bfbd5f94b000c0108}
    Who&When/Algorithm-Generated/121.json: {bytes: 18017, sha256: 4de401eab6dbacc2cdec156461216c1d4f2985c7e904b45c1975e5267115d606}
    Who&When/Algorithm-Generated/122.json: {bytes: 33678, sha256: 624e1d0fd0d1816d7c0f1eea19965b4b59e1e18480c0f005a57e6660a0713801}
    Who&When/Algorithm-Generated/123.json: {bytes: 15172, sha256: 62b99f81a05eb3c3fe53d19b81c233a510380158941696e3c1ced98fc350dbaa}
    Who&When/Algorithm-Generated/124.json: {bytes: 14663, sha256: 8fe2c5197951120518f150b7be1bbcf92ea1d89bc1c90e048ad8e31bf7ae172d}
    Who&When/Algorithm-Generated/125.json: {bytes: 14245, sha256: 633757f1828f3e5bed9b5588a9de064a8f7be3970fb784a713dd59dc995ef3c8}
    Who&When/Algorithm-Generated/126.json: {bytes: 17392, sha256: 0f498748c12decb5ecdc07ceedc37c3f54d989a4181c913bb6faf756f33d00c6}
    Who&When/Algorithm-Generated/99.json: {bytes: 18138, sha256: b44459a5a6f00a3224b62601d58f77bf718ead5fea796af13d5b8d10ebac9208}
    Who&When/Hand-Crafted/1.json: {bytes: 34160, sha256: d60c09368991cb7b978a26a4862664389bc937070bd6e0f6c3f7055ed6aac9e4}
    Who&When/Hand-Crafted/10.json: {bytes: 62174, sha256: 825097c60bd79d3f03c1b199e673fb955cf1c0a21d09243b44932226635f48ce}
    Who&When/Hand-Crafted/13.json: {bytes: 59561, sha256: 4e037e79ff876b0437618e4f352d802c940613d3ef4776a7971bbfa49f3fb4be}
    Who&When/Hand-Crafted/15.json: {bytes: 162655, sha256: a26e1e77b3315335ed37e6ad63d5313ddabb35424d40c7aab2517c668ee16f4c}
    Who&When/Hand-Crafted/16.json: {bytes: 34678, sha256: 97974208fbd774ad3ad20ddba7c9aa1932ec32e8649022f8695c59ecb9b662b6}
    Who&When/Hand-Crafted/17.json: {bytes: 53144, sha256: 639f2790cf86f095d28ae42d4c39c4961befcb97169ef6ff7e546438dba14fc4}
    Who&When/Hand-Crafted/18.json: {bytes: 44676, sha256: 460d53aeb0596e73d1ba37fe6ac25761a95a60ce6c15a9b8457ffbab3331026e}
    Who&When/Hand-Crafted/19.json: {bytes: 98227, sha256: 2a785cd7663421773713f8604eb624addc39a8df373978c5eec129c54aae7931}
    Who&When/Hand-Crafted/2.json: {bytes: 103051, sha256: d883c9f5e437b2881e8658c4411a2cec220a456c09c74b8b3630ec4172b7f043}
    Who&When/Hand-Crafted/23.json: {bytes: 87567, sha256: d0dce64eae80ae4ec7d9203782e4337ec25fdafda1b698312a8438c46ef3d298}
    Who&When/Hand-Crafted/28.json: {bytes: 39941, sha256: 128fb336ae1f34c82b1074f485a69a2da81d4b382145877509e43c72f9d240b1}
    Who&When/Hand-Crafted/30.json: {bytes: 334898, sha256: aba1b33b9ef04f63865898de7355219a10e0a7bb58c444ba76b3949e6862b770}
    Who&When/Hand-Crafted/31.json: {bytes: 34608, sha256: 0141a9984487dd1e4f06d5a55161011355b3582e3a7c82c4d7e224be9ca06894}
    Who&When/Hand-Crafted/32.json: {bytes: 16037, sha256: a9153a356ef18a6bec30c25d233bd25c57c32c4f4cb3602b7dc6399ee8afc88c}
    Who&When/Hand-Crafted/35.json: {bytes: 54380, sha256: 64df52e6485203f96e7d871ba8a1339ddd6aef201cf91668a6297de86f87a7ea}
    Who&When/Hand-Crafted/36.json: {bytes: 137451, sha256: 880ec8d9307665e519117a1425ff6c7561ee5e7a44c002856008053d982de3a4}
    Who&When/Hand-Crafted/38.json: {bytes: 105013, sha256: 6f5fad7d2d851e3e1035cc27974fddc213e8f6c944872f8c2a36cbd1bb490908}
    Who&When/Hand-Crafted/39.json: {bytes: 61985, sha256: 8c2dff2775197f38a7f03c7db49240ba89ae7acf61bc2f5c90544cadfed3981e}
    Who&When/Hand-Crafted/4.json: {bytes: 25225, sha256: 034fbe1e3c3834734698ea0adcab148dacaadb0582e2cda47acb33ad119d6e61}
    Who&When/Hand-Crafted/40.json: {bytes: 32370, sha256: b79692d54dc692611d74981d1f54983c983869394d2bb64a0abdc0ff0a184037}
    Who&When/Hand-Crafted/44.json: {bytes: 134719, sha256: 994bd5895498d4b7828eb3fa1e72f767ae9f883a7013748b324865fe976805f1}
    Who&When/Hand-Crafted/48.json: {bytes: 13308, sha256: 65332c6b4028c12802876ffd8293dfdc16d1d2545461810bb8de77ef9de8ba82}
    Who&When/Hand-Crafted/50.json: {bytes: 143741, sha256: e7c89181a522039458217e67598de413e1d197ea166170756ee52ac85d79e993}
    Who&When/Hand-Crafted/52.json: {bytes: 28017, sha256: d514e4a0f086a25f836e28145300da3cc6849d456cf40c9f04a1527b9ecc89a9}
    Who&When/Hand-Crafted/55.json: {bytes: 46902, sha256: 53ae007241a3b14249d5cfff27544bc65f5e6ffcef376e06e84f7680532265d1}
    Who&When/Hand-Crafted/57.json: {bytes: 21856, sha256: e192ded3dc999a79dbd2378728216abd928068697c1aa953cc1cfcc8af428f50}
    Who&When/Hand-Crafted/6.json: {bytes: 10777, sha256: 327bd6287d08a61ac20f499c742d2e783d2703ba116f1028e72f499bbbd5edf0}
    Who&When/Hand-Crafted/8.json: {bytes: 186277, sha256: 1e48986de7b15cb6b648c0a99e17aeabb0e0cc17bc02f2a1543dd7b1987dcc61}
tau2:
  description: Airline and retail support runs with action checks
  runs: 164
  licence: MIT
  credit: tau2-bench, by Sierra Research; runs submitted by NVIDIA (ToolOrchestra)
  repository: sierra-research/tau2-bench
  commit: 1b67be7813943253b9f3c12620507d961087ec2c
  files:
    web/leaderboard/public/submissions/toolorchestra_nvidia_2025-12-02/trajectories/toolorchestra_airline_gpt-5_1trial.json: {bytes: 1706580, sha256: dded382219e6f7304a5455903dd2c89414632693cd235cb2ee609aa6c7cd60bc}
    web/leaderboard/public/submissions/toolorchestra_nvidia_2025-12-02/trajectories/toolorchestra_retail_gpt-5_1trial.json: {bytes: 3367192, sha256: 7d1fad69087aec303ab82601f97d7803dd0b4f97b2fd9756243150008d67c014}
