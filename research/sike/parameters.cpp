// The tables of the SIKE specification.
#include "research/sike/parameters.h"

#include <openssl/bn.h>

#include "lib/base/invariant.h"
#include "research/sike/primes.h"

namespace csidh::sike {
namespace {

/// The real and the imaginary part of three coordinates, in hex.
using Basis = std::array<const char*, 6>;

Bytes encoded(const Basis& basis, std::size_t part_bytes) {
  Bytes bytes(basis.size() * part_bytes);
  BIGNUM* part = nullptr;
  for (std::size_t i = 0; i < basis.size(); ++i) {
    INVARIANT(BN_hex2bn(&part, basis[i]) > 0);
    INVARIANT(BN_bn2lebinpad(part, &bytes[i * part_bytes], static_cast<int>(part_bytes)) > 0);
  }
  BN_free(part);
  return bytes;
}

template <class P>
Parameters parameters_of(std::string_view name, std::size_t index, std::size_t message_bytes, const Basis& basis2,
                         const Basis& basis3) {
  constexpr std::size_t kPartBytes = fp::divide_up(P::kBits, 8);
  return {name,
          index,
          P::kBits,
          P::kPowerOfTwo,
          P::kFactors.size(),
          P::kValue,
          message_bytes,
          encoded(basis2, kPartBytes),
          encoded(basis3, kPartBytes)};
}

}  // namespace

std::span<const Parameters> parameter_sets() {
  static const Parameters kSets[] = {
      parameters_of<P434>("p434", 0, 16,
                          {"3ccfc5e1f050030363e6920a0f7a4c6c71e63de63a0e6475af6219"
                           "95705f7c84500cb2bb61e950e19eab8661d25c4a50ed279646cb48",
                           "1ad1c1cae7840edda6d8a924520f60e573d3b9dfac6d189941cb223"
                           "26d284a8816cc4249410fe80d68047d823c97d705246f869e3ea50",
                           "c7461738340efcf09ce388f666eb38f7f3afd42dc0b664d9f461f3"
                           "1aa2edc6b4ab71bd42f4d7c058e13f64b237ef7ddd2abc0deb0c6c",
                           "25de37157f50d75d320dd0682ab4a67e471586fbc2d31aa32e6957"
                           "fa2b2614c4cd40a1e27283eaaf4272ae517847197432e2d61c85f5",
                           "f37ab34ba0cead94f43cdc50de06ad19c67ce4928346e829cb9258"
                           "0da84d7c36506a2516696bbe3aeb523ad7172a6d239513c5fd2516",
                           "196ca2ed06a657e90a73543f3902c208f410895b49cf84cd89be9ed"
                           "6e4ee7e8df90b05f3fdb8bdfe489d1b3558e987013f9806036c5ac"},
                          {"8664865ea7d816f03b31e223c26d406a2c6cd0c3d667466056aae8"
                           "5895ec37368bfc009dfafcb3d97e639f65e9e45f46573b0637b7a9",
                           "0",
                           "12e84d7652558e694bf84c1fbdaaf99b83b4266c32ec65b10457bca"
                           "f94c63eb063681e8b1e7398c0b241c19b9665fdb9e1406da3d3846",
                           "0",
                           "1cd28597256d4ffe7e002e87870752a8f8a64a1cc78b5a212207478"
                           "3f51b4fde90e89c48ed91a8f4a0ccbacbfa7f51a89ce518a52b76c",
                           "147073290d78dd0cc8420b1188187d1a49dbfa24f26aad46b2d9bb5"
                           "47dbb6f63a760ecb0c2b20be52fb77bd2776c3d14bcbc404736ae4"}),
      parameters_of<P503>("p503", 1, 24,
                          {"2ed31a03825fa14bc1d92c503c061d843223e611a92d7c5fbec0f2c915ee7ee"
                           "e73374df6a1161ea00cdcb786155e21fd38220c3772ce670bc68274b851678",
                           "1ee4e4e9448fbbab4b5baef280a99b7bf86a1ce05d55bd603c3ba9d7c08fd8d"
                           "e7968b49a78851ffbc6d0a17cb2fa1b57f3babef87720dd9a489b5581f915d2",
                           "325cf6a8e2c6183a8b9932198039a7f965ba8587b67925d08d809dbf9a69de1"
                           "b621f7f134fa2dab82ff5a2615f92cc71419fffaaf86a290d604ab167616461",
                           "3e7b0494c8e60a8b72308ae09ed34845b34ea0911e356b77a11872cf7feeff7"
                           "45d98d0624097bc1ad7cd2adf7ffc2c1aa5ba3c6684b964fa555a0715e57db1",
                           "3d24cf1f347f1da54c1696442e6afc192cee5e320905e0eab3c9d3fb595ca26"
                           "c154f39427a0416a9f36337354cf1e6e5aedd73df80c710026d49550ac8ce9f",
                           "6869ea28e4cee05dcee8b08acd59775d03daa0dc8b094c85156c212c23c72cb"
                           "2ab2d2d90d46375aa6d66e58e44f8f219431d3006fded7993f51649c029498"},
                          {"32d03fd1e99ed0cb05c0707af74617cbea5ac6b75905b4b54b1b0c2d7369784"
                           "0155e7b1005efb02b5d02797a8b66a5d258c76a3c9ef745cece11e9a178badf",
                           "0",
                           "39014a74763076675d24cf3fa28318dac75bcb04e54addc6494693f72ebb7da"
                           "7dc6a3bbcd188dad5bece9d6bb4abdd05db38c5fbe52d985dcaf74422c24d53",
                           "0",
                           "c1465fd048ffb8bf2158ed57f0cfff0c4d5a4397c7542d722567700fdbb8b2"
                           "825cab4b725764f5f528294b7f95c17d560e25660ad3d07ab011d95b2cb522",
                           "288165466888be1e78db339034e2b8c7bdf0483bfa7ab943dfa05b2d1712317"
                           "916690f5e713740e7c7d4838296e67357dc34e3460a95c330d5169721981758"}),
      parameters_of<P610>("p610", 2, 24,
                          {"1b368bc6019b46cd802129209b3e65b98bc64a92bc4db2f9f3ac96b97a1b9c124df549b528f18"
                           "beecb1666d27d47530435e84221272f3a97fb80527d8f8a359f8f1598d365744ca3070a5f26c",
                           "1459685dca7112d1f6030dbc98f2c9cbb41617b6ad913e6523416ccbd8ed9c7841d97df83092b"
                           "9b3f2af00d62e08dad8fa743cbcccc1782be0186a3432d3c97c37ca16873bede01f0637c1aa2",
                           "25da39ec90cdfb9bc0f772cda52cb8b5a9f478d7af8dbba0aeb3e52432822dd88c38f4e3aec0"
                           "746e56149f1fe89707c77f8ba4134568629724f4a8e34b06bfe5c5e66e0867ec38b283798b8a",
                           "2250e1959256ae502428338cb4715399551aec78d8935b2dc73fcdcfbdb1a0118a2d3ef03489b"
                           "a6f637b1c7fee7e5f31340a1a537b76b5b736b4cdd284918918e8c986fc02741fb8c98f0a0ed",
                           "1b36a006d05f9e370d5078cca54a16845b2bff737c865368707c0dbbe9f5a62a9b9c79adf1193"
                           "2a9fa4806210e25c92db019cc146706dfbc7fa2638ecc4343c1e390426faa7f2f07fda163fb5",
                           "183c9abf2297ca69699357f58fed92553436bbeba2c3600d89522e7009d19ea5d6c18cff993aa"
                           "3aa33923ed93592b0637ed0b33adf12388ae912bc4ae4749e2df3c3292994dcf37747518a992"},
                          {"1587822e647707ed4313d3be6a811a694fb201561111838a0816bfb5dec625d23772de48a26d7"
                           "8c04eeb26ca4a571c67ce4dc4c620282876b2f2fc2633ca548c3ab0c45cc991417a56f7fefeb",
                           "0",
                           "14e647cb19b7eaaac640a9c26b9c26db7deda8fc9399f4f8ce620d2b2200480f4338755ae16d0"
                           "e090f15ea1882166836a478c6e161c938e4eb8c2dd779b45ffdd17dcdf158af48de126b3a047",
                           "0",
                           "1db73bc2de666d24e59af5e23b79251ba0d189629ef87e56c38778a448face312d08edfb876c3"
                           "fd45ecf3746d96e2cadbba08b1a206c47ddd93137059e34c90e2e42e10f30f6e5f52ded74222",
                           "1b2c30180daf5d91871555ce8efec76a4d521f877b754311228c7180a3e2318b4e7a00341ff99"
                           "f34e35bf7a1053ca76fd77c0afae38e2091862ab4f1dd4c8d9c83de37acba6646edb4c238b48"}),
      parameters_of<P751>(
          "p751", 3, 32,
          {"4514f8cc94b140f24874f8b87281fa6004ca5b3637c68ac0c0bdb29838051f385fbbcc300bbb24bfbbf6710d7dc8b2"
           "9acb81e429bd1bd5629ad0ecad7c90622f6bb801d0337ee6bc78a7f12fdcb09decfae8bfd643c89c3bac1d87f8b6fa",
           "158abf500b5914b3a96ced5fdb37d6dd925f2d6e4f7fea3cc16e1085754077737ea6f8cc74938d971da289dcf2435b"
           "cac1897d2627693f9bb167dc01be34ac494c60b8a0f65a28d7a31ea0d54640653a8099ce5a84e4f0168d818af02041",
           "1723d2bfa01a78bf4e39e3a333f8a7e0b415a17f208d3419e7591d59d8abdb7ee6d2b2dfcb21ac29a40f837983c0f0"
           "57fd041ad93237704f1597d87f074f682961a38b5489d1019924f8a0ef5e4f1b2e64a7ba536e219f5090f76276290e",
           "2569d7eafb6c60b244ef49e05b5e23f73c4f44169a7e02405e90ceb680cb0756054ac0e3dce95e2950334262cc9732"
           "35c2f87d89500bcd465b078bd0debdf322a2f86aedfdcfee65c09377efba0c5384dd837bedb710209fbc8ddb8c35c7",
           "6066e07f3c0d964e8bc963519fac8397df477aea9a067f3be343bc53c883af29ccf008e5a30719a29357a8c33eb360"
           "0cd078af1c40ed5792763a4d213ebde44cc623195c387e0201e7231c529a15af5ab743ee9e7c9c37af3051167525bb",
           "50e30c2c06494249bc4a144eb5f31212bd05a2af0cb3064c322fc3604fc5f5fe3a08fb3a02b05a48557e15c992254f"
           "fc8910b72b8e1328b4893cdcfbfc003878881ce390d909e39f83c5006e0ae979587775443483d13c65b107fada5165"},
          {"605d4697a245c394b98024a5554746dc12ff56d0c6f15d2f48123b6d9c498eee98e8f7cd6e216e2f1ff7ce0c969cca"
           "29caa2faa57174ef985ac0a504260018760e9fdf67467e20c13982ff5b49b8beab05f6023af873f827400e453432fe",
           "0",
           "5bf9544781803cbd7e0ea8b96d934c5cbca970f9cc327a0a7e4dad931ec29baa8a854b8a9fde5409af96c5426fa375"
           "d99c68e9ae714172d7f04502d45307fa4839f39a28338bbafd54a461a535408367d5132e6aa0d3da6973360f8cd0f1",
           "0",
           "55e5124a05d4809585f67fe9ea1f02a06cd411f38588bb631bf789c3f98d1c3325843bb53d9b011d8bd1f682c0e4d8"
           "a5e723364364e40dad1b7a476716ac7d1ba705ccdd680bfd4fe4739cc21a9a59ed544b82566bf633e8950186a79fe3",
           "5ac57eafd6cc7569e8b53a148721953262c5b404c143380adcc184b6c21f0cafe095b7e9c79ca88791f9a72f1b2f31"
           "21829b2622515b694a16875ed637f421b539e66f2fef1ce8dcefc8aea608055e9c44077266ab64611bf851ba06c821"})};
  return kSets;
}

}  // namespace csidh::sike
