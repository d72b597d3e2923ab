"""What each action can do. A name's prefix says nothing: `get_cookies` is no harmless read."""

import re
from typing import Literal

ActionClass = Literal["read", "send", "manage", "files", "credentials", "control", "unknown"]

QUICK_OPERATION = ".handle_quick_operation"

MESSAGE_SENDS = frozenset({"send_msg", "send_private_msg", "send_group_msg"})
FORWARD_SENDS = frozenset({"send_forward_msg", "send_private_forward_msg", "send_group_forward_msg"})
UPLOADS = frozenset({"upload_group_file", "upload_private_file"})

_OTHER_POSTS = """
    forward_friend_single_msg forward_group_single_msg send_poke friend_poke group_poke
    send_group_ai_record send_flash_msg send_online_file send_online_folder
"""
POSTS = MESSAGE_SENDS | FORWARD_SENDS | UPLOADS | frozenset(_OTHER_POSTS.split())
"""Actions that make something appear in a chat."""

_MEMBERS: dict[ActionClass, str] = {
    "read": """
        .get_word_slices ArkShareGroup ArkSharePeer _get_group_notice _get_model_show can_send_image
        can_send_record check_url_safely fetch_custom_face fetch_custom_face_detail fetch_emoji_like
        fetch_mface_key fetch_ptt_text get_ai_characters get_collection_list get_doubt_friends_add_request
        get_emoji_likes get_essence_msg_list get_fileset_id get_fileset_info get_flash_file_download_urls
        get_flash_file_info get_flash_file_list get_flash_file_url get_forward_msg get_friend_list
        get_friend_msg_history get_friends_with_category get_group_album_list get_group_album_media_list
        get_group_at_all_remain get_group_detail_info get_group_file_system_info get_group_file_url
        get_group_files_by_folder get_group_honor_info get_group_ignore_add_request
        get_group_ignored_notifies get_group_info get_group_info_ex get_group_list get_group_member_info
        get_group_member_list get_group_msg_history get_group_requests get_group_root_files
        get_group_shut_list get_group_signed_list get_group_system_msg get_guild_list
        get_guild_service_profile get_login_info get_mini_app_ark get_msg get_music_ark get_online_clients
        get_online_file_msg get_private_file_url get_profile_like get_profile_like_count get_profile_like_me
        get_qq_avatar get_qun_album_list get_recent_contact get_recommend_face get_robot_uin_range
        get_share_link get_status get_stranger_info get_unidirectional_friend_list get_version_info
        nc_get_packet_status nc_get_user_status qidian_get_account_info send_ark_share send_group_ark_share
        translate_en2zh voice_msg_to_text
    """,
    "send": """
        .join_friend_emoji_chain .join_group_emoji_chain _mark_all_as_read click_inline_keyboard_button
        forward_friend_single_msg forward_group_single_msg friend_poke get_ai_record group_poke
        mark_group_msg_as_read mark_msg_as_read mark_private_msg_as_read send_forward_msg
        send_group_ai_record send_group_bot_callback send_group_forward_msg send_group_msg send_group_sign
        send_like send_msg send_poke send_private_forward_msg send_private_msg set_group_reaction
        set_group_sign set_input_status set_msg_emoji_like unset_msg_emoji_like
    """,
    "manage": """
        _del_group_notice _delete_group_notice _send_group_notice _set_model_show add_custom_face
        batch_delete_group_member cancel_group_album_media_like cancel_group_todo complete_group_todo
        create_collection create_group_album create_group_file_folder del_group_album_media
        delete_custom_face delete_essence_msg delete_friend delete_group_album delete_group_file
        delete_group_file_folder delete_group_folder delete_msg delete_qzone_msg
        delete_unidirectional_friend do_group_album_comment move_group_file rename_group_file
        rename_group_file_folder send_qzone_msg set_custom_face_desc set_diy_online_status
        set_doubt_friends_add_request set_essence_msg set_friend_add_request set_friend_category
        set_friend_remark set_group_add_option set_group_add_request set_group_admin
        set_group_album_media_like set_group_anonymous set_group_anonymous_ban set_group_ban
        set_group_bot_status set_group_card set_group_file_forever set_group_kick set_group_kick_members
        set_group_leave set_group_member_invite_policy set_group_member_permissions set_group_msg_mask
        set_group_name set_group_new_member_history_visibility set_group_portrait set_group_remark
        set_group_robot_add_option set_group_search set_group_special_title set_group_todo
        set_group_whole_ban set_online_status set_qq_avatar set_qq_profile set_self_longnick
        trans_group_file
    """,
    "files": """
        .ocr_image cancel_online_file create_flash_task download_file download_file_image_stream
        download_file_record_stream download_file_stream download_fileset download_flash_file get_file
        get_image get_record ocr_image receive_online_file refuse_online_file reshare_flash_file scan_qrcode
        send_flash_msg send_online_file send_online_folder test_download_stream upload_file_stream
        upload_flash_file upload_group_album upload_group_file upload_image upload_image_to_qun_album
        upload_private_file
    """,
    "credentials": """
        get_clientkey get_config get_cookies get_credentials get_csrf_token get_rkey get_rkey_server
        nc_get_rkey
    """,
    "control": """
        .send_packet bot_exit clean_cache clean_stream_temp_file get_event llonebot_debug reboot_normal
        reload_event_filter send_packet set_config set_restart
    """,
}
CLASSES = tuple(_MEMBERS)
CLASS_OF = {verb: name for name, verbs in _MEMBERS.items() for verb in verbs.split()}

STREAMS = frozenset(
    {
        "download_file_stream",
        "download_file_image_stream",
        "download_file_record_stream",
        "test_download_stream",
    }
)
"""Answered with many frames. `upload_file_stream` marks its replies alike, but has one per request."""

HOST_READS = STREAMS | {"get_file", "get_image", "get_record", "ocr_image", ".ocr_image", "scan_qrcode"}
"""In the class `files`, yet they change nothing on QQ."""

SECRET_REQUESTS = frozenset({"set_config", "llonebot_debug", "send_packet", ".send_packet"})
SECRET_REPLIES = SECRET_REQUESTS | frozenset(_MEMBERS["credentials"].split())

_SUFFIXES = re.compile(r"(_async|_rate_limited)+\Z")


def verb_of(name: str) -> str:
    """Return the action that `name` really asks for."""
    return _SUFFIXES.sub("", name)


def class_of(verb: str) -> ActionClass:
    return CLASS_OF.get(verb, "unknown")


def only_reads(verb: str) -> bool:
    return class_of(verb) in ("read", "credentials") or verb in HOST_READS
